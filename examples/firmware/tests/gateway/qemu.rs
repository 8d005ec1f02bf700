//! The real firmware under QEMU, with the board's UART on the emulator's standard streams.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use super::Gateway;

/// Runs the program at `TOOLTURN_FIRMWARE` until it powers off.
pub fn run(gateway: &mut Gateway) {
    let firmware = std::env::var("TOOLTURN_FIRMWARE").expect("`scripts/test firmware` sets this");
    let mut qemu = Command::new("timeout")
        .args("120 qemu-system-arm -M mps2-an386 -display none -monitor none".split(' '))
        .args("-chardev stdio,id=link,signal=off -serial chardev:link".split(' '))
        .args(["-semihosting-config", "enable=on,target=native", "-kernel", &firmware])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut rx, mut tx) = (qemu.stdin.take().unwrap(), qemu.stdout.take().unwrap());
    let (mut received, mut bytes) = (Vec::new(), [0; 4096]);
    while let len @ 1.. = tx.read(&mut bytes).unwrap() {
        received.extend(&bytes[..len]);
        rx.write_all(&gateway.exchange(&mut received)).unwrap();
    }
    assert!(qemu.wait().unwrap().success(), "the firmware failed or hung");
}
