//! What the loader looks up: a getter for each table of functions.
//!
//! A function's position is that in `ze_ddi.h`. Tables only ever grow at their ends, and the
//! loader clears them, so the functions that are left out are absent.

use syclone_level_zero_sys::*;

use crate::faults::is_due;
use crate::object::rule;
use crate::{device, event, list, memory, module};

pub(crate) type Outcome = Result<(), ze_result_t>;

/// Checks the tag of a structure.
pub(crate) fn tag(found: ze_structure_type_t, expected: ze_structure_type_t) {
    rule!(found == expected, "a structure has the tag {found:#x}, not {expected:#x}");
}

/// Runs a call, or fails it on request. One that destroys does so even then, since a caller has no
/// way to make up for it.
fn guarded(name: &'static str, call: impl FnOnce() -> Outcome) -> ze_result_t {
    let due = is_due(name);
    let destroys = name.ends_with("Destroy") || name.ends_with("Free");
    let outcome = if due && !destroys { Ok(()) } else { call() };
    if due { ZE_RESULT_ERROR_UNKNOWN } else { outcome.err().unwrap_or(ZE_RESULT_SUCCESS) }
}

/// The C function for one of ours. It is generic only so that its types are inferred.
macro_rules! entry {
    ($module:ident::$name:ident($($argument:ident)*)) => {{
        #[allow(non_camel_case_types)]
        fn wrap<$($argument),*>(function: unsafe fn($($argument),*) -> Outcome) -> *const () {
            static FUNCTION: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
            unsafe extern "C" fn entry<$($argument),*>($($argument: $argument),*) -> ze_result_t {
                // SAFETY: `wrap` stored a function of this type, and the arguments are the caller's.
                guarded(stringify!($name), || unsafe {
                    let function: unsafe fn($($argument),*) -> Outcome = std::mem::transmute(*FUNCTION.wait());
                    function($($argument),*)
                })
            }
            FUNCTION.get_or_init(|| function as usize);
            entry::<$($argument),*> as *const ()
        }
        wrap($module::$name)
    }};
}

macro_rules! tables {
    ($($getter:ident { $($position:literal $module:ident::$name:ident $arguments:tt)* })*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getter(_: ze_api_version_t, table: *mut *const ()) -> ze_result_t {
            for (position, function) in [$(($position, entry!($module::$name $arguments))),*] {
                // SAFETY: every version of the table has this position.
                unsafe { table.add(position).write(function) };
            }
            ZE_RESULT_SUCCESS
        }
    )*};
}

tables! {
    zeGetGlobalProcAddrTable {
        0 device::zeInit(a)
    }
    zeGetDriverProcAddrTable {
        0 device::zeDriverGet(a b)
        1 device::zeDriverGetApiVersion(a b)
        2 device::zeDriverGetProperties(a b)
        4 device::zeDriverGetExtensionProperties(a b c)
    }
    zeGetDeviceProcAddrTable {
        0 device::zeDeviceGet(a b c)
        2 device::zeDeviceGetProperties(a b)
        3 device::zeDeviceGetComputeProperties(a b)
        4 device::zeDeviceGetModuleProperties(a b)
        5 device::zeDeviceGetCommandQueueGroupProperties(a b c)
        6 device::zeDeviceGetMemoryProperties(a b c)
        7 device::zeDeviceGetMemoryAccessProperties(a b)
    }
    zeGetContextProcAddrTable {
        0 device::zeContextCreate(a b c)
        1 device::zeContextDestroy(a)
        4 memory::zeContextMakeMemoryResident(a b c d)
    }
    zeGetCommandListProcAddrTable {
        1 list::zeCommandListCreateImmediate(a b c d)
        2 list::zeCommandListDestroy(a)
        6 list::zeCommandListAppendBarrier(a b c d)
        8 list::zeCommandListAppendMemoryCopy(a b c d e f g)
        9 list::zeCommandListAppendMemoryFill(a b c d e f g h)
        10 list::zeCommandListAppendMemoryCopyRegion(a b c d e f g h i j k l)
        22 list::zeCommandListAppendLaunchKernel(a b c d e f)
    }
    zeGetEventPoolProcAddrTable {
        0 event::zeEventPoolCreate(a b c d e)
        1 event::zeEventPoolDestroy(a)
    }
    zeGetEventProcAddrTable {
        0 event::zeEventCreate(a b c)
        1 event::zeEventDestroy(a)
        3 event::zeEventHostSynchronize(a b)
        4 event::zeEventQueryStatus(a)
        5 event::zeEventHostReset(a)
        6 event::zeEventQueryKernelTimestamp(a b)
    }
    zeGetModuleProcAddrTable {
        0 module::zeModuleCreate(a b c d e)
        1 module::zeModuleDestroy(a)
        3 module::zeModuleGetNativeBinary(a b c)
    }
    zeGetModuleBuildLogProcAddrTable {
        0 module::zeModuleBuildLogDestroy(a)
        1 module::zeModuleBuildLogGetString(a b c)
    }
    zeGetKernelProcAddrTable {
        0 module::zeKernelCreate(a b c)
        1 module::zeKernelDestroy(a)
        3 module::zeKernelSetGroupSize(a b c d)
        4 module::zeKernelSuggestGroupSize(a b c d e f g)
        6 module::zeKernelSetArgumentValue(a b c d)
    }
    zeGetMemProcAddrTable {
        0 memory::zeMemAllocShared(a b c d e f g)
        1 memory::zeMemAllocDevice(a b c d e f)
        2 memory::zeMemAllocHost(a b c d e)
        3 memory::zeMemFree(a b)
    }
}

/// Old loaders refuse a driver that lacks any getter.
macro_rules! empty_tables {
    ($($prefix:literal: $($table:ident)*;)*) => {$($(
        const _: () = {
            #[unsafe(export_name = concat!($prefix, "Get", stringify!($table), "ProcAddrTable"))]
            extern "C" fn getter(_: ze_api_version_t, _: *mut *const ()) -> ze_result_t {
                ZE_RESULT_SUCCESS
            }
        };
    )*)*};
}

empty_tables! {
    "ze": DeviceExp CommandQueue Image ImageExp Fence EventExp KernelExp Sampler PhysicalMem
        VirtualMem FabricVertexExp FabricEdgeExp;
    "zes": Driver Device Scheduler PerformanceFactor Power Frequency Engine Standby Firmware Memory
        FabricPort Temperature Psu Fan Led Ras Diagnostics;
    "zet": Device Context CommandList Module Kernel MetricGroup MetricGroupExp Metric MetricStreamer
        MetricQueryPool MetricQuery TracerExp Debug;
}
