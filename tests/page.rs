//! The HTML page in headless Chromium.
#![cfg(unix)]

mod common;

use std::process::Command;

use common::{Ran, Scratch};
use serde_json::json;

/// Uses the page as a person would, and leaves what it saw in the title.
const DRIVER: &str = r#"<script>
const seen = [], text = id => document.getElementById(id).textContent;
const search = words => { $("search").value = words; $("search").dispatchEvent(new Event("input")); };
seen.push(text("headline"), text("count"), $("rows").children.length < 100, text("heads"));
$("causes").children[1].click();
seen.push(text("count"), text("name"), text("shown").includes("<img src=x onerror=alert(1)>"));
$("causes").children[1].click();
search("T12499 gpu");
$("rows").querySelector("button").click();
seen.push(text("count"), text("name"));
search("NEEDLE");
seen.push(text("count"));
search("");
$("grid").scrollTop = 1e9;
$("grid").dispatchEvent(new Event("scroll"));
seen.push($("rows").lastChild.firstChild.textContent, document.images.length, text("pointed"));
document.title = "seen|" + seen.join("|");
</script>"#;

#[test]
#[ignore = "needs chromium; .ci/run installs it and runs this"]
fn a_page_of_50000_results_can_be_searched_and_read() {
    let chromium = "chromium";
    let mut lines = vec![json!({"fastlit_results": 1, "planned": 50_000})];
    for index in 0..50_000u64 {
        let (test, variant) = (index / 4, ["cpu", "gpu", "hip", "opencl"][index as usize % 4]);
        let output = match index {
            5 => "error: </script><img src=x onerror=alert(1)>",
            _ if index % 100 == 2 => "needle\nerror: out of memory",
            _ => "",
        };
        lines.push(json!({
            "suite": "s", "path": format!("t{test:05}"), "variant": variant,
            "code": if output.is_empty() { "PASS" } else { "FAIL" }, "output": output,
            "start": 1_000_000 + index / 8 * 1000, "microseconds": 1000, "worker": index % 8,
        }));
    }
    let scratch = Scratch::new()
        .file("results", String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
    scratch.run(&["report", "results", "--html=page.html"]).assert_code(0);
    scratch.write("page.html", scratch.read("page.html").replace("</body>", DRIVER));

    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
                 --disable-background-networking --disable-component-update";
    let mut browser = Command::new(chromium);
    browser
        .args(flags.split(' '))
        .arg(format!("--user-data-dir={}", scratch.path("profile").display()));
    browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let page = Ran::of(browser.arg(scratch.path("page.html")));
    let title = page.stdout.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    assert_eq!(
        title.map_or(&*page.stderr, |(title, _)| title),
        "seen|501 failures with 2 causes|12500 of 12500|true|testcpugpuhipopencl\
         |1 of 12500|s :: t00001 [gpu]|true|1 of 12500|s :: t12499 [cpu]|500 of 12500\
         |t12499|0|8 over 6.25 s"
    );
}
