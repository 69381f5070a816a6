//! The extensions that are not executed, as far as it takes to name them.

/// The extension of an instruction that does not decode, or that uses a CSR which is not there.
pub(crate) fn extension_of(bits: u32) -> Option<&'static str> {
    const VECTOR: &str = "the vector extension (V)";
    let (opcode, width, function) = (bits & 0x7f, bits >> 12 & 7, bits >> 25);
    Some(match (opcode, width, function) {
        (0x57 | 0x77, ..) | (0x07 | 0x27, 0 | 5..=7, _) => VECTOR,
        (0x73, ..) if matches!(bits >> 20, 0x008..=0x00a | 0x00f | 0xc20..=0xc22) => VECTOR,
        (0x53, _, 0x20 | 0x22) if matches!(bits >> 20 & 31, 6 | 8) => "Zfbfmin",
        (0x43 | 0x47 | 0x4b | 0x4f | 0x53, ..) if function & 3 == 2 => "Zfh",
        (0x43 | 0x47 | 0x4b | 0x4f | 0x53, ..) if function & 3 == 3 => "Q",
        (0x07 | 0x27, 4, _) => "Q",
        (0x2f, _, 0x14..=0x17) => "Zacas",
        (0x2f, 0 | 1, _) => "Zabha",
        (0x33, 1..=3, 0x05) => "Zbc",
        (0x33 | 0x3b, 4 | 7, 0x04) | (0x13, 5, 0x34) => "Zbkb",
        (0x33, 2 | 4, 0x14) => "Zbkx",
        (0x33, 0, _) if function & 0x18 == 0x18 => "scalar cryptography (Zkn or Zks)",
        (0x13, 1, 0x08 | 0x18) => "scalar cryptography (Zkn or Zks)",
        (0x0b | 0x2b | 0x5b | 0x7b, ..) => "a vendor's extension",
        _ => return None,
    })
}
