#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| foreseal::internals::fuzz::token(data));
