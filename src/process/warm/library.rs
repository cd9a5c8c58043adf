//! The root of the preloaded library, a crate of its own that `build.rs` compiles. It has no
//! standard library, so that it adds no allocation, dependency or constructor to a tool.

#![no_std]

mod preload;
mod protocol;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    preload::quit()
}
