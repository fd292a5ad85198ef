//! The functions that load a file, by the kind of file.

/// These read images, sounds and scans, of which a run reads many.
#[rustfmt::skip]
pub const MEDIA_LOADERS: [&str; 14] = [
    "PIL.Image.open", "imageio.imread", "imageio.v2.imread", "imageio.v3.imread", "librosa.load",
    "matplotlib.pyplot.imread", "nibabel.load", "pydicom.dcmread", "scipy.io.wavfile.read", "skimage.io.imread",
    "soundfile.read", "torchaudio.load", "torchvision.io.read_image", "wave.open",
];
/// These read what a program has stored, most often in a binary format.
#[rustfmt::skip]
pub const STORE_LOADERS: [&str; 15] = [
    "dill.load", "h5py.File", "joblib.load", "numpy.load", "pandas.read_parquet", "pandas.read_pickle", "pickle.load",
    "pickle.loads", "pyarrow.parquet.read_table", "safetensors.numpy.load_file", "safetensors.safe_open",
    "safetensors.torch.load_file", "scipy.io.loadmat", "scipy.sparse.load_npz", "torch.load",
];
/// These read text, which people write as well as programs.
#[rustfmt::skip]
const TEXT_LOADERS: [&str; 7] = [
    "json.load", "json.loads", "pandas.read_csv", "pandas.read_json", "yaml.full_load", "yaml.load", "yaml.safe_load",
];
/// These methods write a table to the path that they are given.
pub const TABLE_WRITERS: [&str; 5] = ["to_csv", "to_hdf", "to_json", "to_parquet", "to_pickle"];

pub fn is_loader(name: &str) -> bool {
    MEDIA_LOADERS.contains(&name) || STORE_LOADERS.contains(&name) || TEXT_LOADERS.contains(&name)
}
