//! The MPS2 AN386 board. Another board needs another file like this one, and nothing else.

use core::convert::Infallible;

use toolturn::json::Sink;
use toolturn_firmware::{BUFFER_BYTES, Board};

/// More than the conversation's buffer, so that a long recording has to be cut.
pub const READINGS_BYTES: usize = 20 << 10;

#[derive(Clone, Copy)]
struct Register(usize);

const UART_DATA: Register = Register(0x4000_4000);
const UART_STATE: Register = Register(0x4000_4004);
const UART_CONTROL: Register = Register(0x4000_4008);
const UART_DIVIDER: Register = Register(0x4000_4010);
const LEDS: Register = Register(0x4002_8000);
const CLOCK_100_HZ: Register = Register(0x4002_8014);

const TX_FULL: u32 = 1;
const RX_FULL: u32 = 2;
const TX_AND_RX_ON: u32 = 3;

impl Register {
    fn read(self) -> u32 {
        // SAFETY: every `Register` is one of the board's, above.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    fn write(self, value: u32) {
        // SAFETY: as in `read`.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }
}

/// The first serial port.
pub struct Uart(());

impl Uart {
    pub fn open() -> Self {
        UART_DIVIDER.write(25_000_000 / 921_600);
        UART_CONTROL.write(TX_AND_RX_ON);
        Self(())
    }
}

impl embedded_io::ErrorType for Uart {
    type Error = Infallible;
}

impl embedded_io::Read for Uart {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        let Some(byte) = bytes.first_mut() else { return Ok(0) };
        while UART_STATE.read() & RX_FULL == 0 {}
        *byte = UART_DATA.read() as u8;
        Ok(1)
    }
}

impl embedded_io::Write for Uart {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        for &byte in bytes {
            UART_DATA.write(byte.into());
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        while UART_STATE.read() & TX_FULL != 0 {}
        Ok(())
    }
}

/// The board has no flash to write, so its external RAM, which a reset leaves alone, stands in.
/// With real flash, write to two slots in turn, so that a power cut always leaves one snapshot.
#[repr(C)]
struct Slot {
    len: usize,
    bytes: [u8; 2 * BUFFER_BYTES],
}

const SLOT: *mut Slot = 0x2100_0000 as *mut Slot;

/// The board's clock, LEDs and storage. There must be only one.
pub struct Mps2 {
    pub readings: &'static mut [u8; READINGS_BYTES],
}

impl Board for Mps2 {
    fn now_ms(&mut self) -> u64 {
        u64::from(CLOCK_100_HZ.read()) * 10
    }

    fn set_heater(&mut self, on: bool) {
        LEDS.write(on.into());
    }

    /// The board has no sensor either.
    fn record(&mut self, count: usize) -> &str {
        let lines = self.readings.as_chunks_mut().0;
        let count = count.min(lines.len());
        lines[..count].fill(*b"19.5 C\n");
        str::from_utf8(lines[..count].as_flattened()).unwrap_or_default()
    }

    fn store(&mut self, write: &mut dyn FnMut(&mut dyn Sink)) {
        // SAFETY: the memory exists, any bytes are a `Slot`, and `&mut self` is the only way to it.
        let slot = unsafe { &mut *SLOT };
        slot.len = 0;
        write(&mut |piece: &[u8]| {
            let free = slot.bytes.iter_mut().skip(slot.len);
            free.zip(piece).for_each(|(target, byte)| *target = *byte);
            slot.len += piece.len();
        });
    }

    fn stored(&self) -> Option<&[u8]> {
        // SAFETY: as in `store`.
        let slot = unsafe { &*SLOT };
        slot.bytes.get(..slot.len).filter(|snapshot| !snapshot.is_empty())
    }
}

/// The most stack used since the reset: from its top to the lowest word that has lost its paint.
pub fn stack_used() -> usize {
    unsafe extern "C" {
        static _stack_start: u32;
        static _stack_end: u32;
    }
    let (top, mut word) = (&raw const _stack_start, &raw const _stack_end);
    // SAFETY: the walk stays within the stack.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

/// Ends the emulator, by semihosting's `SYS_EXIT`.
pub fn power_off(is_success: bool) -> ! {
    let reason: u32 = if is_success { 0x20026 } else { 0x20023 };
    // SAFETY: the call reads two registers and does not return.
    unsafe { core::arch::asm!("bkpt 0xab", in("r0") 0x18, in("r1") reason, options(noreturn)) }
}
