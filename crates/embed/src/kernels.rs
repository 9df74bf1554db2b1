//! The steps that candle has no fast form of. They are plain loops, which the compiler turns into the widest
//! vector instructions that the processor has.

use std::ops::Range;

use candle_core::{CpuStorage, CustomOp1, InplaceOp1, InplaceOp2, Layout, Result, Shape, bail};

/// How many scores are worked out together.
const LANES: usize = 16;
/// The width of one attention head in every MiniLM.
pub(crate) const HEAD: usize = 32;

/// BERT's activation. candle's own calls `erf` for one number at a time.
pub(crate) struct Gelu;

impl InplaceOp1 for Gelu {
    fn name(&self) -> &'static str {
        "gelu"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some((start, end))) = (storage, layout.contiguous_offsets()) else {
            bail!("gelu takes contiguous floats")
        };
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for value in &mut values[start..end] {
                    *value = gelu(*value);
                }
            },
        );
        Ok(())
    }
}

/// candle's own sum starts threads that spin while they wait, beside those that the texts are already spread over.
pub(crate) struct Add;

impl InplaceOp2 for Add {
    fn name(&self) -> &'static str {
        "add"
    }

    fn cpu_fwd(&self, sums: &mut CpuStorage, layout: &Layout, terms: &CpuStorage, other: &Layout) -> Result<()> {
        let (CpuStorage::F32(sums), CpuStorage::F32(terms), Some((start, end)), true) =
            (sums, terms, layout.contiguous_offsets(), layout == other)
        else {
            bail!("add takes contiguous floats of one shape")
        };
        sums[start..end].iter_mut().zip(&terms[start..end]).for_each(|(sum, term)| *sum += term);
        Ok(())
    }
}

/// Self-attention within each of several texts that lie end to end, so that none is padded.
/// A row of the input is a token's queries, keys and values.
pub(crate) struct Attention<'a> {
    pub texts: &'a [Range<usize>],
}

impl CustomOp1 for Attention<'_> {
    fn name(&self) -> &'static str {
        "attention"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (CpuStorage::F32(input), Some((start, end))) = (storage, layout.contiguous_offsets()) else {
            bail!("attention takes contiguous floats")
        };
        let (tokens, row) = layout.shape().dims2()?;
        let (input, width) = (&input[start..end], row / 3);
        let mut output = vec![0.0; tokens * width];
        for text in self.texts {
            let (input, _) = input[text.start * row..text.end * row].as_chunks();
            let (output, _) = output[text.start * width..text.end * width].as_chunks_mut();
            pulp::Arch::new().dispatch(Attend { input, output, heads: width / HEAD });
        }
        Ok((CpuStorage::F32(output), (tokens, width).into()))
    }
}

/// As a closure, it would be too large to be compiled with the wider instructions.
struct Attend<'a> {
    input: &'a [[f32; HEAD]],
    output: &'a mut [[f32; HEAD]],
    heads: usize,
}

impl pulp::WithSimd for Attend<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        attend(self.input, self.output, self.heads);
    }
}

#[inline(always)]
fn attend(input: &[[f32; HEAD]], output: &mut [[f32; HEAD]], heads: usize) {
    let tokens = output.len() / heads;
    let part = |token: usize, third: usize, head: usize| &input[(token * 3 + third) * heads + head];
    let mut keys = vec![[[0.0; LANES]; HEAD]; tokens.div_ceil(LANES)];
    let mut scores = vec![[0.0; LANES]; keys.len()];
    let scale = (HEAD as f32).sqrt().recip();
    for head in 0..heads {
        for token in 0..tokens {
            for (lanes, key) in keys[token / LANES].iter_mut().zip(part(token, 1, head)) {
                lanes[token % LANES] = key * scale;
            }
        }
        for token in 0..tokens {
            for (scores, keys) in scores.iter_mut().zip(&keys) {
                let mut sums = [0.0; LANES];
                for (query, keys) in part(token, 0, head).iter().zip(keys) {
                    add_scaled(&mut sums, keys, *query);
                }
                *scores = sums;
            }
            let weights = &mut scores.as_flattened_mut()[..tokens];
            let highest = weights.iter().fold(f32::MIN, |highest, score| highest.max(*score));
            for weight in weights.iter_mut() {
                *weight = exp_below_zero(*weight - highest);
            }
            let (mut sums, mut total) = ([0.0; HEAD], 0.0);
            for (other, weight) in weights.iter().enumerate() {
                add_scaled(&mut sums, part(other, 2, head), *weight);
                total += weight;
            }
            add_scaled(&mut output[token * heads + head], &sums, total.recip());
        }
    }
}

#[inline(always)]
fn add_scaled<const N: usize>(sums: &mut [f32; N], values: &[f32; N], scale: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += value * scale;
    }
}

/// With `erf` by formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
#[inline(always)]
fn gelu(x: f32) -> f32 {
    let z = x.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = (1.0 + 0.327_591_1 * z).recip();
    let series = t * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
    0.5 * (x + x.abs() * (1.0 - series * exp_below_zero(-z * z)))
}

/// A power of two, made from its bits, times a Taylor series of the rest.
#[inline(always)]
fn exp_below_zero(x: f32) -> f32 {
    /// Adding it leaves a whole number in a float's lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // Further down, products of the result would be subnormal, which is slow.
    let x = x.max(-40.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r / 720.0)))));
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    use super::*;

    fn random(rows: usize, columns: usize, spread: f32) -> Tensor {
        let mut random = fastrand::Rng::with_seed(7);
        let values = (0..rows * columns).map(|_| (random.f32() - 0.5) * spread).collect();
        Tensor::from_vec(values, (rows, columns), &Device::Cpu).unwrap()
    }

    fn distance(a: &Tensor, b: &Tensor) -> f32 {
        (a - b).unwrap().abs().unwrap().max_all().unwrap().to_scalar().unwrap()
    }

    #[test]
    fn gelu_is_candles() {
        let values = random(10, 1000, 40.0);
        let expected = values.gelu_erf().unwrap();
        values.inplace_op1(&Gelu).unwrap();
        assert!(distance(&values, &expected) < 1e-5);
    }

    #[test]
    fn attention_is_the_textbooks_and_stays_within_each_text() -> Result<()> {
        let (input, texts) = (random(53, 3 * 2 * HEAD, 8.0), [0..1, 1..17, 17..53]);
        let output = input.apply_op1_no_bwd(&Attention { texts: &texts })?;
        for (text, head) in texts.iter().flat_map(|text| [(text, 0), (text, 1)]) {
            let cut = |from: &Tensor, column| from.narrow(0, text.start, text.len())?.narrow(1, column * HEAD, HEAD);
            let [query, key, value] = [0, 2, 4].map(|third| cut(&input, third + head).unwrap().contiguous().unwrap());
            let scores = (query.matmul(&key.t()?)? / (HEAD as f64).sqrt())?;
            let expected = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&value)?;
            assert!(distance(&cut(&output, head)?, &expected) < 1e-4);
        }
        Ok(())
    }
}
