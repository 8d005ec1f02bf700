//! Options that are checked once, placed in the caller's memory, and shared.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use toolturn::{Config, Options, Text, Tool};

use crate::error::{Result, toolturn_code, toolturn_error};
use crate::memory::{self, Arena};
use crate::options::toolturn_options;

/// A config needs at most this much memory, and `TOOLTURN_TOOL_BYTES` for each tool.
pub const TOOLTURN_CONFIG_BYTES: usize = 512;
pub const TOOLTURN_TOOL_BYTES: usize = 160;

// Checked in the library's own build, where no other crate turns on features of the core.
#[cfg(panic = "abort")]
const _: () = {
    assert!(size_of::<toolturn_config>() + align_of::<u64>() <= TOOLTURN_CONFIG_BYTES);
    assert!(size_of::<Tool>() + size_of::<Text>() <= TOOLTURN_TOOL_BYTES);
};

/// Options that have been checked.
pub struct toolturn_config {
    /// Its own address, which tells a config from other memory.
    home: *const Self,
    options: Options<'static>,
    checked: Option<Config<'static>>,
}

impl toolturn_config {
    pub(crate) unsafe fn checked(config: *const Self) -> Result<Config<'static>> {
        let config =
            unsafe { config.as_ref() }.filter(|config| core::ptr::eq(config.home, *config));
        let checked = config.and_then(|config| config.checked.clone());
        checked.ok_or(toolturn_error::argument("`config` must come from `toolturn_config_init`"))
    }
}

/// Checks `options`, and makes a config of them in `memory`, which may have any alignment.
///
/// `memory` and every string of the options and tools are kept: they must stay unchanged while a
/// conversation uses the config. The structs themselves are not. `error` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_config_init(
    memory: *mut c_void,
    size: usize,
    options: Option<&toolturn_options>,
    config: Option<&mut MaybeUninit<*const toolturn_config>>,
    error: Option<&mut MaybeUninit<toolturn_error>>,
) -> toolturn_code {
    let made = options.zip(config).ok_or(toolturn_error::NULL).and_then(|(options, config)| {
        config.write(unsafe { place(Arena(memory::writable(memory, size)), options) }?);
        Ok(())
    });
    memory::conclude(made, error)
}

unsafe fn place(mut arena: Arena, given: &toolturn_options) -> Result<*const toolturn_config> {
    let given_tools = unsafe { memory::items(given.tools, given.tool_count) }?;
    let count = given_tools.len();
    let needed = count.saturating_mul(TOOLTURN_TOOL_BYTES).saturating_add(TOOLTURN_CONFIG_BYTES);
    let home = arena.take::<toolturn_config>(1, needed)?.as_mut_ptr().cast::<toolturn_config>();
    let (tools, names) = (arena.take::<Tool>(count, needed)?, arena.take::<Text>(count, needed)?);
    let mut withdrawn = 0;
    for (index, (slot, given)) in tools.iter_mut().zip(given_tools).enumerate() {
        let tool = unsafe { given.read() }.map_err(|error| toolturn_error { tool: index, ..error });
        slot.write(tool?);
    }
    // SAFETY: the loop has written every tool.
    let tools: &'static [Tool] = unsafe { tools.assume_init_ref() };
    for (tool, _) in tools.iter().zip(given_tools).filter(|(_, given)| given.withdrawn) {
        names[withdrawn].write(tool.name().into());
        withdrawn += 1;
    }
    let mut options = unsafe { given.read() }?.with_tools(tools);
    // SAFETY: that many names were written, and `home` is aligned memory for one config.
    unsafe {
        options.withdrawn = names[..withdrawn].assume_init_ref().into();
        home.write(toolturn_config { home, options, checked: None });
        (*home).checked = Some(Config::try_from(&(*home).options)?);
    }
    Ok(home)
}
