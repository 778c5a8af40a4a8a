// Godot's web templates are built without exceptions. With this tag and this function of its own, the
// library can still unwind, so that a panic is caught before it reaches the game.

__asm__(".tagtype __cpp_exception i32\n"
        ".globl __cpp_exception\n"
        ".hidden __cpp_exception\n"
        "__cpp_exception:\n");

__attribute__((visibility("hidden"))) int _Unwind_RaiseException(void *exception) {
  __builtin_wasm_throw(0, exception);
}
