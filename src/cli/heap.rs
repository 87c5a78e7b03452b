//! glibc returns freed memory to the system after each recording, and the next one faults it in
//! again, which is a sixth of the time on short files. The command raises its thresholds.

use std::ffi::c_int;

const M_TRIM_THRESHOLD: c_int = -1;
const M_MMAP_THRESHOLD: c_int = -3;

unsafe extern "C" {
    safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
}

pub fn raise_malloc_thresholds() {
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
}
