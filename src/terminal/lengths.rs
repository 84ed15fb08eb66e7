//! Finds where a piece of output ends. Eight bytes are looked at together, so a short piece takes one step.

/// Of one token. It keeps a long run of bad bytes from being searched again for each of them.
const MAX_TEXT: usize = 1024;
const ONES: u64 = u64::MAX / 255;
const TOP_BITS: u64 = ONES * 0x80;

/// Sets the top bit of the first byte that is under `limit`, and of none before it.
#[inline(always)]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & TOP_BITS
}

/// The same for the first byte that is over `limit`.
#[inline(always)]
fn above(word: u64, limit: u8) -> u64 {
    (word.wrapping_add(ONES * u64::from(0x7f - limit)) | word) & TOP_BITS
}

/// How many bytes come before the first that `ends` marks.
#[inline(always)]
fn length_before(bytes: &[u8], ends: impl Fn(u64) -> u64) -> usize {
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let marks = ends(u64::from_le_bytes(*word));
        if marks != 0 {
            return index * 8 + marks.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| ends(byte.into()) & 0x80 == 0).count()
}

/// How many of the first bytes are a control sequence's digits and separators.
#[inline(always)]
pub fn parameters_length(bytes: &[u8]) -> usize {
    length_before(bytes, |word| below(word, b'0') | above(word, b';'))
}

/// The printable ASCII at the start of `bytes`. For such a piece, a check for UTF-8 takes longer than drawing it does.
#[inline(always)]
pub fn leading_ascii(bytes: &[u8]) -> &str {
    let length = length_before(&bytes[..bytes.len().min(MAX_TEXT)], |word| below(word, b' ') | above(word, b'~'));
    // SAFETY: no byte of these is over `~`, and ASCII is UTF-8.
    unsafe { str::from_utf8_unchecked(&bytes[..length]) }
}

/// How many bytes come before the first control character, up to the limit for one token.
#[inline(always)]
pub fn text_length(bytes: &[u8]) -> usize {
    let is_control = |word| below(word, b' ') | below(word ^ (ONES * 0x7f), 1);
    length_before(&bytes[..bytes.len().min(MAX_TEXT)], is_control)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_at_any_place_ends_a_piece_as_it_would_one_at_a_time() {
        for byte in 0..=u8::MAX {
            for place in 0..20 {
                let mut bytes = [b'5'; 20];
                bytes[place] = byte;
                let plain = |belongs: fn(u8) -> bool| bytes.iter().take_while(|&&byte| belongs(byte)).count();
                assert_eq!(parameters_length(&bytes), plain(|byte| matches!(byte, b'0'..=b';')), "{bytes:?}");
                assert_eq!(leading_ascii(&bytes).len(), plain(|byte| matches!(byte, b' '..=b'~')), "{bytes:?}");
                assert_eq!(text_length(&bytes), plain(|byte| !byte.is_ascii_control()), "{bytes:?}");
            }
        }
    }
}
