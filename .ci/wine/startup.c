/* The little of Microsoft's C start-up code that a Rust program needs, for tests under Wine. */

typedef void (*Hook)(void);

int main(int argc, char **argv);
void exit(int status);

/* The linker sorts these sections by name, so each pair brackets what other objects put there. */
#define PLACED(name) __attribute__((section(name), used))
PLACED(".CRT$XCA") const Hook first_initializer = 0;
PLACED(".CRT$XCZ") const Hook last_initializer = 0;
PLACED(".CRT$XLA") const Hook first_thread_hook = 0;
PLACED(".CRT$XLZ") const Hook last_thread_hook = 0;
PLACED(".tls") char _tls_start = 0;
PLACED(".tls$ZZZ") char _tls_end = 0;

unsigned _tls_index;
int _fltused;
void *type_info_vtable[2] __asm__("??_7type_info@@6B@");

const struct {
  const void *start, *end, *index, *hooks;
  unsigned zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &first_thread_hook + 1, 0, 0};

void mainCRTStartup(void) {
  for (const Hook *volatile hook = &first_initializer; hook < &last_initializer; hook++)
    if (*hook)
      (*hook)();
  /* Rust asks Windows for the arguments itself. */
  exit(main(0, 0));
}
