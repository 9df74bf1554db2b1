//! A vector of length one, as a little-endian `f32` scale and a signed byte for each dimension.
//!
//! That is a quarter of the size of floats, and moves a cosine by about 0.001. The database stores this form.

/// A vector with no direction, or with a part that is not a number, gives no bytes.
pub fn pack(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(0.0, |largest: f32, part| largest.max(part.abs()));
    if !largest.is_normal() || vector.iter().any(|part| part.is_nan()) {
        return Vec::new();
    }
    let steps: Vec<i8> = vector.iter().map(|part| (part / largest * 127.0).round() as i8).collect();
    let length = steps.iter().map(|step| f32::from(*step).powi(2)).sum::<f32>().sqrt();
    length.recip().to_le_bytes().into_iter().chain(steps.into_iter().map(i8::cast_unsigned)).collect()
}

pub fn unpack(packed: &[u8]) -> Vec<f32> {
    let Some((scale, steps)) = packed.split_first_chunk() else { return Vec::new() };
    steps.iter().map(|step| f32::from(step.cast_signed()) * f32::from_le_bytes(*scale)).collect()
}

/// The cosine of two packed vectors. It is 0 unless they have the same dimensions.
pub fn dot(a: &[u8], b: &[u8]) -> f32 {
    match (a.split_first_chunk(), b.split_first_chunk()) {
        (Some((a_scale, a)), Some((b_scale, b))) if a.len() == b.len() => {
            let sum = pulp::Arch::new().dispatch(
                #[inline(always)]
                || a.iter().zip(b).fold(0, |sum: i32, (a, b)| sum.wrapping_add(widen(*a) * widen(*b))),
            );
            sum as f32 * f32::from_le_bytes(*a_scale) * f32::from_le_bytes(*b_scale)
        }
        _ => 0.0,
    }
}

#[inline(always)]
fn widen(step: u8) -> i32 {
    step.cast_signed().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_cosine_whatever_the_lengths() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let size = 10f32.powi(random.i32(-6..6));
            let a: Vec<f32> = (0..384).map(|_| (random.f32() - 0.5) * size).collect();
            let b: Vec<f32> = a.iter().map(|part| part / size * random.f32() + random.f32() - 0.5).collect();
            let product = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let cosine = product(&a, &b) / product(&a, &a).sqrt() / product(&b, &b).sqrt();
            assert!((dot(&pack(&a), &pack(&b)) - cosine).abs() < 0.002);
            assert!((product(&unpack(&pack(&a)), &unpack(&pack(&b))) - cosine).abs() < 0.002);
        }
    }

    #[test]
    fn the_stored_form_is_fixed() {
        assert_eq!(pack(&[0.0, -2.0]), [(1.0f32 / 127.0).to_le_bytes().as_slice(), &[0, 129]].concat());
    }

    #[test]
    fn what_is_no_direction_is_near_nothing() {
        for vector in [&[][..], &[0.0, 0.0], &[f32::NAN, 1.0], &[f32::INFINITY, 1.0], &[1.0, 1.0, 1.0]] {
            assert_eq!(dot(&pack(vector), &pack(&[1.0, 1.0])), 0.0);
        }
    }
}
