// Written by ../generate from Intel's ze_api.h: see ../LICENSE-INTEL.

use std::ffi::{c_char, c_void};

use crate::types::*;

pub struct Loader {
    __library: ::libloading::Library,
    pub zeInit: unsafe extern "C" fn(flags: ze_init_flags_t) -> ze_result_t,
    pub zeDriverGet:
        unsafe extern "C" fn(pCount: *mut u32, phDrivers: *mut ze_driver_handle_t) -> ze_result_t,
    pub zeDriverGetApiVersion: unsafe extern "C" fn(
        hDriver: ze_driver_handle_t,
        version: *mut ze_api_version_t,
    ) -> ze_result_t,
    pub zeDriverGetProperties: unsafe extern "C" fn(
        hDriver: ze_driver_handle_t,
        pDriverProperties: *mut ze_driver_properties_t,
    ) -> ze_result_t,
    pub zeDriverGetExtensionProperties: unsafe extern "C" fn(
        hDriver: ze_driver_handle_t,
        pCount: *mut u32,
        pExtensionProperties: *mut ze_driver_extension_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGet: unsafe extern "C" fn(
        hDriver: ze_driver_handle_t,
        pCount: *mut u32,
        phDevices: *mut ze_device_handle_t,
    ) -> ze_result_t,
    pub zeDeviceGetProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pDeviceProperties: *mut ze_device_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGetComputeProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pComputeProperties: *mut ze_device_compute_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGetModuleProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pModuleProperties: *mut ze_device_module_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGetCommandQueueGroupProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pCount: *mut u32,
        pCommandQueueGroupProperties: *mut ze_command_queue_group_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGetMemoryProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pCount: *mut u32,
        pMemProperties: *mut ze_device_memory_properties_t,
    ) -> ze_result_t,
    pub zeDeviceGetMemoryAccessProperties: unsafe extern "C" fn(
        hDevice: ze_device_handle_t,
        pMemAccessProperties: *mut ze_device_memory_access_properties_t,
    ) -> ze_result_t,
    pub zeContextCreate: unsafe extern "C" fn(
        hDriver: ze_driver_handle_t,
        desc: *const ze_context_desc_t,
        phContext: *mut ze_context_handle_t,
    ) -> ze_result_t,
    pub zeContextDestroy: unsafe extern "C" fn(hContext: ze_context_handle_t) -> ze_result_t,
    pub zeCommandListCreateImmediate: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        altdesc: *const ze_command_queue_desc_t,
        phCommandList: *mut ze_command_list_handle_t,
    ) -> ze_result_t,
    pub zeCommandListDestroy:
        unsafe extern "C" fn(hCommandList: ze_command_list_handle_t) -> ze_result_t,
    pub zeCommandListAppendBarrier: unsafe extern "C" fn(
        hCommandList: ze_command_list_handle_t,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeCommandListAppendMemoryCopy: unsafe extern "C" fn(
        hCommandList: ze_command_list_handle_t,
        dstptr: *mut c_void,
        srcptr: *const c_void,
        size: usize,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeCommandListAppendMemoryFill: unsafe extern "C" fn(
        hCommandList: ze_command_list_handle_t,
        ptr: *mut c_void,
        pattern: *const c_void,
        pattern_size: usize,
        size: usize,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeCommandListAppendMemoryCopyRegion: unsafe extern "C" fn(
        hCommandList: ze_command_list_handle_t,
        dstptr: *mut c_void,
        dstRegion: *const ze_copy_region_t,
        dstPitch: u32,
        dstSlicePitch: u32,
        srcptr: *const c_void,
        srcRegion: *const ze_copy_region_t,
        srcPitch: u32,
        srcSlicePitch: u32,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeEventPoolCreate: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        desc: *const ze_event_pool_desc_t,
        numDevices: u32,
        phDevices: *mut ze_device_handle_t,
        phEventPool: *mut ze_event_pool_handle_t,
    ) -> ze_result_t,
    pub zeEventPoolDestroy: unsafe extern "C" fn(hEventPool: ze_event_pool_handle_t) -> ze_result_t,
    pub zeEventCreate: unsafe extern "C" fn(
        hEventPool: ze_event_pool_handle_t,
        desc: *const ze_event_desc_t,
        phEvent: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeEventDestroy: unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t,
    pub zeEventHostSynchronize:
        unsafe extern "C" fn(hEvent: ze_event_handle_t, timeout: u64) -> ze_result_t,
    pub zeEventQueryStatus: unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t,
    pub zeEventHostReset: unsafe extern "C" fn(hEvent: ze_event_handle_t) -> ze_result_t,
    pub zeEventQueryKernelTimestamp: unsafe extern "C" fn(
        hEvent: ze_event_handle_t,
        dstptr: *mut ze_kernel_timestamp_result_t,
    ) -> ze_result_t,
    pub zeMemAllocShared: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        device_desc: *const ze_device_mem_alloc_desc_t,
        host_desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        hDevice: ze_device_handle_t,
        pptr: *mut *mut c_void,
    ) -> ze_result_t,
    pub zeMemAllocDevice: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        device_desc: *const ze_device_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        hDevice: ze_device_handle_t,
        pptr: *mut *mut c_void,
    ) -> ze_result_t,
    pub zeMemAllocHost: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        host_desc: *const ze_host_mem_alloc_desc_t,
        size: usize,
        alignment: usize,
        pptr: *mut *mut c_void,
    ) -> ze_result_t,
    pub zeMemFree:
        unsafe extern "C" fn(hContext: ze_context_handle_t, ptr: *mut c_void) -> ze_result_t,
    pub zeModuleCreate: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        desc: *const ze_module_desc_t,
        phModule: *mut ze_module_handle_t,
        phBuildLog: *mut ze_module_build_log_handle_t,
    ) -> ze_result_t,
    pub zeModuleDestroy: unsafe extern "C" fn(hModule: ze_module_handle_t) -> ze_result_t,
    pub zeModuleBuildLogDestroy:
        unsafe extern "C" fn(hModuleBuildLog: ze_module_build_log_handle_t) -> ze_result_t,
    pub zeModuleBuildLogGetString: unsafe extern "C" fn(
        hModuleBuildLog: ze_module_build_log_handle_t,
        pSize: *mut usize,
        pBuildLog: *mut c_char,
    ) -> ze_result_t,
    pub zeModuleGetNativeBinary: unsafe extern "C" fn(
        hModule: ze_module_handle_t,
        pSize: *mut usize,
        pModuleNativeBinary: *mut u8,
    ) -> ze_result_t,
    pub zeKernelCreate: unsafe extern "C" fn(
        hModule: ze_module_handle_t,
        desc: *const ze_kernel_desc_t,
        phKernel: *mut ze_kernel_handle_t,
    ) -> ze_result_t,
    pub zeKernelDestroy: unsafe extern "C" fn(hKernel: ze_kernel_handle_t) -> ze_result_t,
    pub zeKernelSetGroupSize: unsafe extern "C" fn(
        hKernel: ze_kernel_handle_t,
        groupSizeX: u32,
        groupSizeY: u32,
        groupSizeZ: u32,
    ) -> ze_result_t,
    pub zeKernelSuggestGroupSize: unsafe extern "C" fn(
        hKernel: ze_kernel_handle_t,
        globalSizeX: u32,
        globalSizeY: u32,
        globalSizeZ: u32,
        groupSizeX: *mut u32,
        groupSizeY: *mut u32,
        groupSizeZ: *mut u32,
    ) -> ze_result_t,
    pub zeKernelSetArgumentValue: unsafe extern "C" fn(
        hKernel: ze_kernel_handle_t,
        argIndex: u32,
        argSize: usize,
        pArgValue: *const c_void,
    ) -> ze_result_t,
    pub zeCommandListAppendLaunchKernel: unsafe extern "C" fn(
        hCommandList: ze_command_list_handle_t,
        hKernel: ze_kernel_handle_t,
        pLaunchFuncArgs: *const ze_group_count_t,
        hSignalEvent: ze_event_handle_t,
        numWaitEvents: u32,
        phWaitEvents: *mut ze_event_handle_t,
    ) -> ze_result_t,
    pub zeContextMakeMemoryResident: unsafe extern "C" fn(
        hContext: ze_context_handle_t,
        hDevice: ze_device_handle_t,
        ptr: *mut c_void,
        size: usize,
    ) -> ze_result_t,
}
impl Loader {
    pub unsafe fn from_library<L>(library: L) -> Result<Self, ::libloading::Error>
    where
        L: Into<::libloading::Library>,
    {
        let __library = library.into();
        let zeInit = __library.get(b"zeInit\0").map(|sym| *sym)?;
        let zeDriverGet = __library.get(b"zeDriverGet\0").map(|sym| *sym)?;
        let zeDriverGetApiVersion = __library.get(b"zeDriverGetApiVersion\0").map(|sym| *sym)?;
        let zeDriverGetProperties = __library.get(b"zeDriverGetProperties\0").map(|sym| *sym)?;
        let zeDriverGetExtensionProperties =
            __library.get(b"zeDriverGetExtensionProperties\0").map(|sym| *sym)?;
        let zeDeviceGet = __library.get(b"zeDeviceGet\0").map(|sym| *sym)?;
        let zeDeviceGetProperties = __library.get(b"zeDeviceGetProperties\0").map(|sym| *sym)?;
        let zeDeviceGetComputeProperties =
            __library.get(b"zeDeviceGetComputeProperties\0").map(|sym| *sym)?;
        let zeDeviceGetModuleProperties =
            __library.get(b"zeDeviceGetModuleProperties\0").map(|sym| *sym)?;
        let zeDeviceGetCommandQueueGroupProperties =
            __library.get(b"zeDeviceGetCommandQueueGroupProperties\0").map(|sym| *sym)?;
        let zeDeviceGetMemoryProperties =
            __library.get(b"zeDeviceGetMemoryProperties\0").map(|sym| *sym)?;
        let zeDeviceGetMemoryAccessProperties =
            __library.get(b"zeDeviceGetMemoryAccessProperties\0").map(|sym| *sym)?;
        let zeContextCreate = __library.get(b"zeContextCreate\0").map(|sym| *sym)?;
        let zeContextDestroy = __library.get(b"zeContextDestroy\0").map(|sym| *sym)?;
        let zeCommandListCreateImmediate =
            __library.get(b"zeCommandListCreateImmediate\0").map(|sym| *sym)?;
        let zeCommandListDestroy = __library.get(b"zeCommandListDestroy\0").map(|sym| *sym)?;
        let zeCommandListAppendBarrier =
            __library.get(b"zeCommandListAppendBarrier\0").map(|sym| *sym)?;
        let zeCommandListAppendMemoryCopy =
            __library.get(b"zeCommandListAppendMemoryCopy\0").map(|sym| *sym)?;
        let zeCommandListAppendMemoryFill =
            __library.get(b"zeCommandListAppendMemoryFill\0").map(|sym| *sym)?;
        let zeCommandListAppendMemoryCopyRegion =
            __library.get(b"zeCommandListAppendMemoryCopyRegion\0").map(|sym| *sym)?;
        let zeEventPoolCreate = __library.get(b"zeEventPoolCreate\0").map(|sym| *sym)?;
        let zeEventPoolDestroy = __library.get(b"zeEventPoolDestroy\0").map(|sym| *sym)?;
        let zeEventCreate = __library.get(b"zeEventCreate\0").map(|sym| *sym)?;
        let zeEventDestroy = __library.get(b"zeEventDestroy\0").map(|sym| *sym)?;
        let zeEventHostSynchronize = __library.get(b"zeEventHostSynchronize\0").map(|sym| *sym)?;
        let zeEventQueryStatus = __library.get(b"zeEventQueryStatus\0").map(|sym| *sym)?;
        let zeEventHostReset = __library.get(b"zeEventHostReset\0").map(|sym| *sym)?;
        let zeEventQueryKernelTimestamp =
            __library.get(b"zeEventQueryKernelTimestamp\0").map(|sym| *sym)?;
        let zeMemAllocShared = __library.get(b"zeMemAllocShared\0").map(|sym| *sym)?;
        let zeMemAllocDevice = __library.get(b"zeMemAllocDevice\0").map(|sym| *sym)?;
        let zeMemAllocHost = __library.get(b"zeMemAllocHost\0").map(|sym| *sym)?;
        let zeMemFree = __library.get(b"zeMemFree\0").map(|sym| *sym)?;
        let zeModuleCreate = __library.get(b"zeModuleCreate\0").map(|sym| *sym)?;
        let zeModuleDestroy = __library.get(b"zeModuleDestroy\0").map(|sym| *sym)?;
        let zeModuleBuildLogDestroy =
            __library.get(b"zeModuleBuildLogDestroy\0").map(|sym| *sym)?;
        let zeModuleBuildLogGetString =
            __library.get(b"zeModuleBuildLogGetString\0").map(|sym| *sym)?;
        let zeModuleGetNativeBinary =
            __library.get(b"zeModuleGetNativeBinary\0").map(|sym| *sym)?;
        let zeKernelCreate = __library.get(b"zeKernelCreate\0").map(|sym| *sym)?;
        let zeKernelDestroy = __library.get(b"zeKernelDestroy\0").map(|sym| *sym)?;
        let zeKernelSetGroupSize = __library.get(b"zeKernelSetGroupSize\0").map(|sym| *sym)?;
        let zeKernelSuggestGroupSize =
            __library.get(b"zeKernelSuggestGroupSize\0").map(|sym| *sym)?;
        let zeKernelSetArgumentValue =
            __library.get(b"zeKernelSetArgumentValue\0").map(|sym| *sym)?;
        let zeCommandListAppendLaunchKernel =
            __library.get(b"zeCommandListAppendLaunchKernel\0").map(|sym| *sym)?;
        let zeContextMakeMemoryResident =
            __library.get(b"zeContextMakeMemoryResident\0").map(|sym| *sym)?;
        Ok(Loader {
            __library,
            zeInit,
            zeDriverGet,
            zeDriverGetApiVersion,
            zeDriverGetProperties,
            zeDriverGetExtensionProperties,
            zeDeviceGet,
            zeDeviceGetProperties,
            zeDeviceGetComputeProperties,
            zeDeviceGetModuleProperties,
            zeDeviceGetCommandQueueGroupProperties,
            zeDeviceGetMemoryProperties,
            zeDeviceGetMemoryAccessProperties,
            zeContextCreate,
            zeContextDestroy,
            zeCommandListCreateImmediate,
            zeCommandListDestroy,
            zeCommandListAppendBarrier,
            zeCommandListAppendMemoryCopy,
            zeCommandListAppendMemoryFill,
            zeCommandListAppendMemoryCopyRegion,
            zeEventPoolCreate,
            zeEventPoolDestroy,
            zeEventCreate,
            zeEventDestroy,
            zeEventHostSynchronize,
            zeEventQueryStatus,
            zeEventHostReset,
            zeEventQueryKernelTimestamp,
            zeMemAllocShared,
            zeMemAllocDevice,
            zeMemAllocHost,
            zeMemFree,
            zeModuleCreate,
            zeModuleDestroy,
            zeModuleBuildLogDestroy,
            zeModuleBuildLogGetString,
            zeModuleGetNativeBinary,
            zeKernelCreate,
            zeKernelDestroy,
            zeKernelSetGroupSize,
            zeKernelSuggestGroupSize,
            zeKernelSetArgumentValue,
            zeCommandListAppendLaunchKernel,
            zeContextMakeMemoryResident,
        })
    }
}
