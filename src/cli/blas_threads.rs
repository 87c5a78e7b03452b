//! OpenBLAS starts a thread for each core as it loads, and each spins for 0.1 s before it sleeps:
//! more than detection takes on 15 minutes of audio. The command never uses them.

use std::ffi::{c_char, c_int, c_void};

/// Only OpenBLAS's threaded builds have this function, so it is looked up and not linked.
type Shutdown = Option<extern "C" fn() -> c_int>;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> Shutdown;
}

pub fn stop_blas_threads() {
    crate::train::em::linalg::use_one_blas_thread();
    // SAFETY: a null handle searches the loaded libraries, and the symbol has that signature.
    if let Some(shutdown) =
        unsafe { dlsym(std::ptr::null_mut(), c"blas_thread_shutdown_".as_ptr()) }
    {
        shutdown();
    }
}
