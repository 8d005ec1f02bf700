//! The agent on Arm's MPS2 board with a Cortex-M4. Nothing here or below it has an allocator.

#![no_std]
#![no_main]

mod mps2;

use core::mem::MaybeUninit;

#[cfg(feature = "defmt")]
use defmt_rtt as _;
use toolturn::Conversation;
use toolturn_firmware::link::{Link, PIECE, frame};
use toolturn_firmware::{Agent, BUFFER_BYTES, Error, Exit, OPTIONS};

#[cortex_m_rt::entry]
fn main() -> ! {
    // `entry` turns each of these into a `&'static mut`.
    static mut BUFFER: [u8; BUFFER_BYTES] = [0; BUFFER_BYTES];
    static mut STATE: MaybeUninit<Conversation<'static>> = MaybeUninit::uninit();
    static mut FRAME: [u8; PIECE] = [0; PIECE];
    static mut READINGS: [u8; mps2::READINGS_BYTES] = [0; mps2::READINGS_BYTES];

    let (link, board) = (&mut Link(mps2::Uart::open()), &mut mps2::Mps2 { readings: READINGS });
    let exit = start(STATE, BUFFER)
        .and_then(|conversation| Agent { conversation, link, board, piece: FRAME }.run());

    let memory = [size_of::<Conversation>(), mps2::stack_used()].map(usize::to_le_bytes);
    match exit
        .and_then(|exit| Ok(link.send(frame::MEMORY, memory.as_flattened()).map(|()| exit)?))
    {
        Ok(Exit::Restart) => cortex_m::peripheral::SCB::sys_reset(),
        exit => mps2::power_off(exit.is_ok()),
    }
}

/// A function of its own, so that the stack that builds the conversation is given back.
#[inline(never)]
fn start<'a>(
    state: &'a mut MaybeUninit<Conversation<'static>>,
    buffer: &'static mut [u8],
) -> Result<&'a mut Conversation<'static>, Error> {
    Ok(state.write(Conversation::with_buffer(&OPTIONS, buffer)?))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    mps2::power_off(false)
}
