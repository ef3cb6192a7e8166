//! Variable-length integers that decode without a branch per byte: the low bits of the first
//! byte give the length in unary, and one unaligned load gives the rest.

/// Reads are eight bytes wide, so a finished buffer ends with this much slack.
const PADDING: usize = 8;

#[derive(Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    #[inline(always)]
    pub fn push(&mut self, value: u64) {
        let extra_bytes = (value | 1).ilog2() as usize / 7;
        if extra_bytes < 8 {
            let end = self.0.len() + extra_bytes + 1;
            self.0.extend_from_slice(&((value << 1 | 1) << extra_bytes).to_le_bytes());
            self.0.truncate(end);
        } else {
            self.0.push(0);
            self.0.extend_from_slice(&value.to_le_bytes());
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Hands over what was pushed and starts again, keeping the working buffer.
    pub fn finish(&mut self) -> Box<[u8]> {
        self.0.extend_from_slice(&[0; PADDING]);
        let bytes = self.0.as_slice().into();
        self.0.clear();
        bytes
    }
}

/// Reads what an [`Encoder`] wrote. Reading more than that is a bug and may panic.
#[derive(Clone, Copy)]
pub struct Decoder<'a>(pub &'a [u8]);

impl Decoder<'_> {
    #[inline(always)]
    pub fn pop(&mut self) -> u64 {
        let word = |bytes: &[u8]| u64::from_le_bytes(*bytes.first_chunk().expect("padded"));
        let bits = word(self.0);
        let len = bits.trailing_zeros() as usize + 1;
        if len > 8 {
            let value = word(&self.0[1..]);
            self.0 = &self.0[9..];
            return value;
        }
        self.0 = &self.0[len..];
        bits << (64 - 8 * len) >> (64 - 7 * len)
    }
}

/// Maps numbers near zero, of either sign, to small numbers.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_at_every_length_boundary_round_trip() {
        let values: Vec<u64> =
            (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit]).chain([u64::MAX]).collect();
        let mut encoder = Encoder::default();
        values.iter().for_each(|&value| encoder.push(value));
        let bytes = encoder.finish();
        let mut decoder = Decoder(&bytes);
        for &value in &values {
            assert_eq!(decoder.pop(), value);
            assert_eq!(zigzag(unzigzag(value)), value);
        }
    }
}
