//! Runs each program of this folder on every device. The programs check their own results.

#[path = "../support/mod.rs"]
mod support;

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            support::on_each_device(|queue| {
                if stringify!($name) == "library" && !queue.device().info().f64 {
                    support::skip(&format!("{} has no `f64`", queue.device()));
                    return Ok(());
                }
                let path = env!(concat!("CARGO_BIN_EXE_", stringify!($name)));
                let mut program = std::process::Command::new(path);
                program.env("SYCLONE_DEVICE", queue.device().filter_string());
                program.env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");
                let (_, errors) = support::succeed(&mut program);
                assert!(!errors.contains("syclone:") && !errors.contains("LEAK"), "{errors}");
                Ok(())
            });
        }
    )*};
}

programs!(ecosystem_types existing_code first_steps graphs library lifetimes_and_errors);
programs!(more_algorithms ordinary_rust work_groups);
