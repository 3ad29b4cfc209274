//! The devices that the driver can pose as.
//!
//! - `roomy`, the default, has the abilities of a recent GPU.
//! - `tight` has an old interface and low limits, so that small tests reach barriers between
//!   commands, split launches, spilled arguments, fetched failure slots, copies by rows and relaxed
//!   allocations.
//! - `plain` is integrated, and has no `f64` or 64-bit atomics.
//! - `discrete` has little memory, no atomics on host memory, and shared memory that migrates.
//! - `cramped` runs each kernel in groups of at most 48.

use std::sync::LazyLock;

use syclone_level_zero_sys::*;

pub(crate) struct Profile {
    pub version: ze_api_version_t,
    pub maps_whole_regions: bool,
    pub device_flags: ze_device_property_flags_t,
    pub adds_floats: bool,
    pub migrates: bool,
    /// Device memory can be allocated past this, but not made resident.
    pub global_bytes: usize,
    pub module_flags: ze_device_module_flags_t,
    pub host_access: ze_memory_access_cap_flags_t,
    pub max_groups: [u32; 3],
    pub max_kernel_group: u32,
    pub max_argument_bytes: u32,
    pub max_pattern: usize,
    /// Past this, an allocation needs the relaxed flag, and a kernel needs 64-bit offsets.
    pub max_allocation: usize,
}

pub(crate) const MAX_GROUP: u32 = 1024;
pub(crate) const LOCAL_BYTES: u32 = 64 << 10;

pub(crate) static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
    let roomy = Profile {
        version: ZE_API_VERSION_1_7,
        maps_whole_regions: true,
        device_flags: 0,
        adds_floats: true,
        migrates: false,
        global_bytes: 8 << 30,
        module_flags: ZE_DEVICE_MODULE_FLAG_FP64 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
        host_access: ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC,
        max_groups: [u32::MAX; 3],
        max_kernel_group: MAX_GROUP,
        max_argument_bytes: 2048,
        max_pattern: usize::MAX,
        max_allocation: (4 << 30) - 8192,
    };
    match std::env::var("SYCLONE_TEST_ZE_PROFILE").as_deref() {
        Err(_) | Ok("roomy") => roomy,
        Ok("plain") => {
            Profile { device_flags: ZE_DEVICE_PROPERTY_FLAG_INTEGRATED, module_flags: 0, ..roomy }
        }
        Ok("discrete") => Profile {
            migrates: true,
            global_bytes: 1 << 30,
            max_allocation: 1 << 30,
            host_access: ZE_MEMORY_ACCESS_CAP_FLAG_RW,
            ..roomy
        },
        Ok("cramped") => Profile { max_kernel_group: 48, ..roomy },
        Ok("tight") => Profile {
            version: ZE_API_VERSION_1_3,
            maps_whole_regions: false,
            adds_floats: false,
            host_access: ZE_MEMORY_ACCESS_CAP_FLAG_RW,
            max_groups: [64, 3, 2],
            max_kernel_group: 256,
            max_argument_bytes: 384,
            max_pattern: 4,
            max_allocation: 64 << 10,
            ..roomy
        },
        Ok(other) => panic!("SYCLONE_TEST_ZE_PROFILE is `{other}`, which is no profile"),
    }
});
