//! The conversation's handle: making one, and the checks on every call that takes one.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use toolturn::{Config, Conversation, ErrorCode};

use crate::config::toolturn_config;
use crate::error::{Result, toolturn_code, toolturn_error};
use crate::memory::{self, Arena};
use crate::text::{toolturn_str, utf8};

/// A conversation's state takes at most this much of its memory. The rest is its buffer.
pub const TOOLTURN_STATE_BYTES: usize = 1536;

/// One conversation with a model, and the loop that drives it.
pub struct toolturn_conversation {
    /// Its own address, which tells a conversation from other memory, and from a copy of one.
    home: *const Self,
    buffer: *mut [u8],
    config: Config<'static>,
    machine: Conversation<'static>,
    error: toolturn_error,
}

#[cfg(panic = "abort")]
const _: () =
    assert!(size_of::<toolturn_conversation>() + align_of::<u64>() <= TOOLTURN_STATE_BYTES);

const NO_CONVERSATION: toolturn_error =
    toolturn_error::argument("`conversation` must come from `toolturn_init`, and may not be moved");

/// Reads the caller's inputs. One that lay in the buffer would move while it was read.
#[derive(Clone, Copy)]
pub(crate) struct Inputs(*const [u8]);

impl Inputs {
    pub unsafe fn bytes<'a>(self, input: toolturn_str) -> Result<&'a [u8]> {
        let (start, at) = (self.0.addr(), input.ptr.addr());
        if input.len > 0 && (start..start + self.0.len()).contains(&at) {
            let text = "an input points into the conversation itself: copy it first";
            return Err(toolturn_error::argument(text));
        }
        unsafe { input.bytes() }
    }

    pub unsafe fn text<'a>(self, input: toolturn_str) -> Result<&'a str> {
        utf8(unsafe { self.bytes(input) }?)
    }
}

impl toolturn_conversation {
    fn is_home(&self) -> bool {
        core::ptr::eq(self.home, self)
    }

    unsafe fn load(
        &mut self,
        bytes: toolturn_str,
        load: fn(&mut Conversation<'static>, &[u8]) -> core::result::Result<(), toolturn::Error>,
    ) -> Result {
        let loaded = load(&mut self.machine, unsafe { Inputs(self.buffer).bytes(bytes) }?);
        // `WrongOrder` means that it was in use and is untouched. Any other error leaves it half full.
        if loaded.is_err_and(|error| error.code() != ErrorCode::WrongOrder) {
            // SAFETY: the old machine, the buffer's only other user, is not used again.
            let buffer = unsafe { &mut *self.buffer };
            self.machine = Conversation::with_buffer(self.config.clone(), buffer)?;
        }
        Ok(loaded?)
    }
}

pub(crate) fn read(conversation: Option<&toolturn_conversation>) -> Option<&Conversation<'static>> {
    conversation.filter(|handle| handle.is_home()).map(|handle| &handle.machine)
}

pub(crate) fn machine(
    conversation: Option<&mut toolturn_conversation>,
) -> Option<&mut Conversation<'static>> {
    conversation.filter(|handle| handle.is_home()).map(|handle| &mut handle.machine)
}

/// Runs `work` on the machine, and keeps its error for `toolturn_last_error`.
pub(crate) fn change(
    conversation: Option<&mut toolturn_conversation>,
    work: impl FnOnce(&mut Conversation<'static>, Inputs) -> Result,
) -> toolturn_code {
    with_handle(conversation, |handle| work(&mut handle.machine, Inputs(handle.buffer)))
}

/// As `change`, for work that cannot fail.
pub(crate) fn tell(
    conversation: Option<&mut toolturn_conversation>,
    work: impl FnOnce(&mut Conversation<'static>),
) -> toolturn_code {
    machine(conversation).map(work).map_or(NO_CONVERSATION.code, |()| toolturn_code::TOOLTURN_OK)
}

fn with_handle(
    conversation: Option<&mut toolturn_conversation>,
    work: impl FnOnce(&mut toolturn_conversation) -> Result,
) -> toolturn_code {
    let Some(handle) = conversation.filter(|handle| handle.is_home()) else {
        return NO_CONVERSATION.code;
    };
    match work(handle) {
        Ok(()) => toolturn_code::TOOLTURN_OK,
        Err(error) => {
            handle.error = error;
            error.code
        }
    }
}

/// Makes an empty conversation in `memory`, which may have any alignment.
///
/// `memory` and `config` are kept: neither may move or change while the conversation is in use.
/// `error` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_init(
    memory: *mut c_void,
    size: usize,
    config: *const toolturn_config,
    conversation: Option<&mut MaybeUninit<*mut toolturn_conversation>>,
    error: Option<&mut MaybeUninit<toolturn_error>>,
) -> toolturn_code {
    let made = conversation.ok_or(toolturn_error::NULL).and_then(|conversation| {
        let config = unsafe { toolturn_config::checked(config) }?;
        let mut arena = Arena(unsafe { memory::writable(memory, size) });
        let home = arena.take::<toolturn_conversation>(1, TOOLTURN_STATE_BYTES)?;
        let home = home.as_mut_ptr().cast::<toolturn_conversation>();
        let buffer: *mut [u8] = memory::zeroed(arena.0);
        let machine = Conversation::with_buffer(config.clone(), unsafe { &mut *buffer })?;
        let error = toolturn_error::NONE;
        // SAFETY: `home` is aligned memory for one handle.
        unsafe { home.write(toolturn_conversation { home, buffer, config, machine, error }) };
        conversation.write(home);
        Ok(())
    });
    memory::conclude(made, error)
}

/// The latest error that a function returned for this conversation.
#[unsafe(no_mangle)]
pub extern "C" fn toolturn_last_error(
    conversation: Option<&toolturn_conversation>,
) -> toolturn_error {
    conversation.filter(|handle| handle.is_home()).map_or(NO_CONVERSATION, |handle| handle.error)
}

/// Loads a snapshot into an empty conversation. After an error it is as `toolturn_init` made it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_restore(
    conversation: Option<&mut toolturn_conversation>,
    snapshot: toolturn_str,
) -> toolturn_code {
    with_handle(conversation, |handle| unsafe {
        handle.load(snapshot, Conversation::load_snapshot)
    })
}

/// As `toolturn_restore`, from a JSON array of messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_import(
    conversation: Option<&mut toolturn_conversation>,
    messages: toolturn_str,
) -> toolturn_code {
    with_handle(conversation, |handle| unsafe {
        handle.load(messages, Conversation::load_messages)
    })
}

/// Changes the options, from the next request or call on. `config` is kept. So is the old one, if
/// a request is in flight, until the first poll after that has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn toolturn_configure(
    conversation: Option<&mut toolturn_conversation>,
    config: *const toolturn_config,
) -> toolturn_code {
    with_handle(conversation, |handle| {
        let config = unsafe { toolturn_config::checked(config) }?;
        handle.machine.configure(config.clone())?;
        handle.config = config;
        Ok(())
    })
}
