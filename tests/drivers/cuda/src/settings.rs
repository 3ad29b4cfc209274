//! The simulated machine, from `SYCLONE_TEST_CUDA`: for example `devices=1,max_grid=7`.

use std::sync::LazyLock;

/// Each field is set by its name.
pub struct Settings {
    pub devices: usize,
    /// 75 for sm_75.
    pub capability: usize,
    /// 12000 for CUDA 12.0.
    pub version: usize,
    /// Bytes on each device.
    pub memory: usize,
    /// Lowers the most blocks along each axis.
    pub max_grid: usize,
    /// Lowers the most threads in a block of any kernel, as heavy use of registers does.
    pub max_threads: usize,
    /// The status of `cuInit`: 34 is that of the toolkit's stub.
    pub init: usize,
    /// If not zero, misuse gives an error and the process goes on.
    pub lenient: usize,
    /// If not zero, queries see only what a wait has seen, so that every run makes the same calls.
    pub late: usize,
    /// If not zero, a query waits, as if the device took no time. Calls can then be counted.
    pub instant: usize,
}

pub(crate) static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings {
        devices: 2,
        capability: 75,
        version: 12000,
        memory: 2 << 30,
        max_grid: usize::MAX,
        max_threads: 1024,
        init: 0,
        lenient: 0,
        late: 0,
        instant: 0,
    };
    let text = std::env::var("SYCLONE_TEST_CUDA").unwrap_or_default();
    for setting in text.split(',').filter(|setting| !setting.is_empty()) {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        *match name {
            "devices" => &mut settings.devices,
            "capability" => &mut settings.capability,
            "version" => &mut settings.version,
            "memory" => &mut settings.memory,
            "max_grid" => &mut settings.max_grid,
            "max_threads" => &mut settings.max_threads,
            "late" => &mut settings.late,
            "instant" => &mut settings.instant,
            "init" => &mut settings.init,
            "lenient" => &mut settings.lenient,
            _ => panic!("SYCLONE_TEST_CUDA has no setting `{name}`"),
        } = value.parse().unwrap_or_else(|_| panic!("`{setting}` needs a number"));
    }
    settings
});

impl Settings {
    pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
    pub(crate) const DEFAULT_SHARED_BYTES: usize = 48 << 10;
    pub(crate) const MAX_SHARED_BYTES: usize = 64 << 10;

    pub(crate) fn grid_limits(&self) -> [u32; 3] {
        [i32::MAX as usize, 65_535, 65_535].map(|limit| limit.min(self.max_grid) as u32)
    }

    /// The newest PTX that a driver of this version takes.
    pub(crate) fn ptx_version(&self) -> (u32, u32) {
        ((self.version / 1000 - 4) as u32, (self.version % 1000 / 10) as u32)
    }
}
