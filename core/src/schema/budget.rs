//! The limits on a check's work, which grow with the input and the schema.

use super::Mismatch;
use crate::json::Value;

/// How many subschemas may be applied inside one another. Each takes about 250 bytes of stack, and
/// with a recursive schema it is the model that decides how many there are.
const MAX_DEPTH: usize = if cfg!(target_os = "none") { 16 } else { 256 };
/// The values that an input is taken to have until that many have been paid for.
const ASSUMED_VALUES: usize = 32;

pub(super) struct Budget<'a> {
    /// The input, until its values have been counted.
    uncounted: &'a [u8],
    steps_per_value: usize,
    steps: usize,
    bytes: usize,
    depth: usize,
}

impl<'a> Budget<'a> {
    pub(super) fn new(schema: Value, instance: Value<'a>) -> Self {
        // Enough to try every subschema on every value, since few are shorter than 8 bytes.
        let steps_per_value = 256 + schema.bytes().len() / 8;
        Self {
            uncounted: instance.bytes(),
            steps_per_value,
            steps: steps_per_value.saturating_mul(ASSUMED_VALUES),
            bytes: steps_per_value.saturating_mul(4).saturating_mul(instance.bytes().len() + 32),
            depth: 0,
        }
    }

    pub(super) fn steps_left(&self) -> usize {
        self.steps
    }

    /// Pays for applying one subschema to one value.
    pub(super) fn step(&mut self) -> Result<(), Mismatch> {
        if self.steps == 0 {
            // Every value but the outermost follows one of these.
            let input = core::mem::take(&mut self.uncounted);
            let values = input.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
            self.steps = self.steps_per_value.saturating_mul(values);
        }
        self.steps = self.steps.checked_sub(1).ok_or(Mismatch::TooComplex)?;
        Ok(())
    }

    /// Pays for reading `len` bytes of the input.
    pub(super) fn read(&mut self, len: usize) -> Result<(), Mismatch> {
        self.bytes = self.bytes.checked_sub(len).ok_or(Mismatch::TooComplex)?;
        Ok(())
    }

    pub(super) fn descend(&mut self) -> Result<(), Mismatch> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Mismatch::TooDeep) } else { Ok(()) }
    }

    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }
}
