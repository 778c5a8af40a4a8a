//! MinGW's own exponentials and logarithms run on the x87, which makes a reward model five times slower to fit.
//! The linker finds these first.

macro_rules! replace {
    ($($name:ident($($argument:ident),*): $type:ty),* $(,)?) => {$(
        // SAFETY: it has the name, the signature and the meaning of the C function.
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> $type {
            libm::$name($($argument),*)
        }
    )*};
}

replace!(
    exp(x): f64, expf(x): f32,
    log(x): f64, logf(x): f32,
    log1p(x): f64, log1pf(x): f32,
    pow(x, y): f64, powf(x, y): f32,
    sinf(x): f32, cosf(x): f32, tanhf(x): f32,
);
