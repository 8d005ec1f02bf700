//! Exact arithmetic on the text of JSON numbers, whatever their size.

use core::cmp::Ordering;
use core::num::NonZeroU32;

use crate::json::Value;

/// The number `sign * 0.digits * 10^point`.
#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    sign: i8,
    /// From the first digit that is not zero to the last, perhaps with a `.` among them.
    digits: &'a [u8],
    point: i64,
}

impl<'a> Decimal<'a> {
    pub(crate) fn of(number: Value<'a>) -> Self {
        let (sign, text) = signed(number.bytes());
        let mut parts = text.splitn(2, |byte| byte | 0x20 == b'e');
        let mantissa = parts.next().unwrap_or_default();
        let significant = |byte: &u8| *byte > b'0';
        let (Some(first), Some(last)) =
            (mantissa.iter().position(significant), mantissa.iter().rposition(significant))
        else {
            return Self { sign: 0, digits: &[], point: 0 };
        };
        let dot = mantissa.iter().position(|&byte| byte == b'.').unwrap_or(mantissa.len());
        let point = dot as i64 - first as i64 + i64::from(first > dot);
        let digits = mantissa.get(first..last + 1).unwrap_or_default();
        Self { sign, digits, point: point + parts.next().map_or(0, exponent) }
    }

    fn digits(self) -> impl Iterator<Item = u8> + 'a {
        self.digits.iter().filter(|&&byte| byte != b'.').map(|byte| byte & 15)
    }

    /// The power of ten that the last digit stands for.
    fn scale(self) -> i64 {
        self.point - self.digits().count() as i64
    }

    pub(super) fn is_integer(self) -> bool {
        self.scale() >= 0
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        let size = self.point.cmp(&other.point).then_with(|| self.digits().cmp(other.digits()));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { size.reverse() } else { size })
    }

    /// The whole part as a count: zero if negative, and the largest one if too large.
    pub(super) fn to_count(self) -> usize {
        let places = if self.sign > 0 { self.point.clamp(0, 21) } else { 0 };
        let mut digits = self.digits();
        (0..places).fold(0usize, |count, _| {
            count.saturating_mul(10).saturating_add(digits.next().unwrap_or(0).into())
        })
    }

    /// The number, give or take its last bits. The exact conversion takes 20 KB of tables.
    #[cfg(feature = "serde")]
    pub(crate) fn approximate(self) -> f64 {
        let (mut number, mut scale) = (0.0, self.point.clamp(-400, 400));
        for digit in self.digits().take(20) {
            (number, scale) = (number * 10.0 + f64::from(digit), scale - 1);
        }
        let power = (0..scale.abs()).fold(1.0, |power, _| power * 10.0);
        f64::from(self.sign) * if scale < 0 { number / power } else { number * power }
    }

    /// `None` if the divisor is not positive, or has too many digits for 32-bit division.
    pub(super) fn is_multiple_of(self, divisor: Self) -> Option<bool> {
        let append = |number: u32, digit: u8| number * 10 + u32::from(digit);
        let small = |number: &u32| (1..u32::MAX / 10).contains(number);
        let modulus = divisor.digits().try_fold(0, |n, digit| Some(append(n, digit)).filter(small));
        let modulus = NonZeroU32::new(modulus?).filter(|_| divisor.sign > 0)?;
        let zeros = self.scale() - divisor.scale();
        // Zeros only add factors of 2 and 5, and the modulus has fewer than 32 of either.
        let padded = self.digits().chain(core::iter::repeat_n(0, zeros.clamp(0, 32) as usize));
        let remainder = padded.fold(0, |remainder, digit| append(remainder, digit) % modulus);
        Some(self.sign == 0 || (zeros >= 0 && remainder == 0))
    }
}

fn signed(text: &[u8]) -> (i8, &[u8]) {
    match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    }
}

fn exponent(text: &[u8]) -> i64 {
    // Low enough that no sum or difference of two positions overflows.
    const MOST: i64 = 100_000_000_000_000_000;
    let (sign, digits) = signed(text);
    i64::from(sign) * digits.iter().fold(0, |n, digit| MOST.min(n * 10 + i64::from(digit & 15)))
}
