#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| orca_tui::fuzzing::client_input(data));
