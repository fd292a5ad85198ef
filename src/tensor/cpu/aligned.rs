//! Host memory that starts on a cache line.

const LINE_BYTES: usize = 64;

/// Floats aligned for the widest vector loads. They come zeroed from the system, so the pages of
/// an oversized buffer cost no memory until they are touched.
#[derive(Default)]
pub struct Aligned {
    words: Vec<f32>,
    start: usize,
    len: usize,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        let words = vec![0.0; len + LINE_BYTES / size_of::<f32>()];
        let start = words.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<f32>();
        Self { words, start, len }
    }
}

impl std::ops::Deref for Aligned {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.words[self.start..][..self.len]
    }
}

impl std::ops::DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.words[self.start..][..self.len]
    }
}
