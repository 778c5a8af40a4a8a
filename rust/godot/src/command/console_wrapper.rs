//! Lets a command save when Godot's console wrapper, `NAME.console.exe`, is ended.
//!
//! The wrapper dies at once on Ctrl-C. It has put the engine into a job whose processes Windows kills when the
//! last handle to that job closes. So the engine takes a handle of its own, and treats the wrapper's end as Ctrl-C.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;
use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, HANDLE, WAIT_OBJECT_0,
};
use windows_sys::Win32::System::JobObjects::IsProcessInJob;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_DUP_HANDLE,
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, QueryFullProcessImageNameW,
    WaitForSingleObject,
};

/// Handles are multiples of four, and the wrapper opens only a few.
const LAST_HANDLE: usize = 4096;

pub struct ConsoleWrapper(OwnedHandle);

impl ConsoleWrapper {
    /// `None` if something else started this process.
    pub fn outlive() -> Option<Self> {
        let wrapper = Self(open_parent()?);
        wrapper.path().to_lowercase().ends_with("console.exe").then_some(())?;
        let mut handles = (4..=LAST_HANDLE).step_by(4).filter_map(|it| wrapper.copy_handle(it));
        // It must stay open until this process ends.
        std::mem::forget(handles.find(is_own_job)?);
        Some(wrapper)
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }

    fn path(&self) -> String {
        let mut text = vec![0; 1 << 15];
        let mut length = text.len() as u32;
        // SAFETY: the handle is open, and `length` is that of the buffer.
        unsafe {
            QueryFullProcessImageNameW(self.0.as_raw_handle(), 0, text.as_mut_ptr(), &mut length)
        };
        String::from_utf16_lossy(&text[..length as usize])
    }

    fn copy_handle(&self, number: usize) -> Option<OwnedHandle> {
        let (wrapper, mut copy) = (self.0.as_raw_handle(), null_mut());
        // SAFETY: Windows checks the other process's handle, and a copy that it makes is ours alone.
        unsafe {
            let own = GetCurrentProcess();
            let is_copied = DuplicateHandle(
                wrapper,
                number as HANDLE,
                own,
                &mut copy,
                0,
                0,
                DUPLICATE_SAME_ACCESS,
            );
            (is_copied != 0).then(|| OwnedHandle::from_raw_handle(copy))
        }
    }
}

fn open_parent() -> Option<OwnedHandle> {
    let mut about = PROCESS_BASIC_INFORMATION::default();
    let rights = PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
    // SAFETY: the size is that of `about`, and a handle that is opened here is ours alone.
    unsafe {
        let (place, size) = ((&raw mut about).cast(), size_of_val(&about) as u32);
        NtQueryInformationProcess(
            GetCurrentProcess(),
            ProcessBasicInformation,
            place,
            size,
            null_mut(),
        );
        let parent = OpenProcess(rights, 0, about.InheritedFromUniqueProcessId as u32);
        (!parent.is_null()).then(|| OwnedHandle::from_raw_handle(parent))
    }
}

fn is_own_job(handle: &OwnedHandle) -> bool {
    let mut is_in_it = 0;
    // SAFETY: the handle is open, and the call fails if it is not that of a job.
    unsafe {
        IsProcessInJob(GetCurrentProcess(), handle.as_raw_handle(), &mut is_in_it) != 0
            && is_in_it != 0
    }
}
