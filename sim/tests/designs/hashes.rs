//! Users' bitstreams, binaries and table images carry these hashes, so only a real change may move one.

use pulsegate_hdl::opencl::Offload;
use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_kernels::{FloatKernel, ecal, hcal, multifit, tpc};
use sha2::{Digest, Sha256};

/// Of the design, and of its OpenCL program.
fn fixed<K: FixedPointKernel>() -> String {
    let design = K::new(&Default::default()).unwrap().design().clone();
    let program = Offload::new(design.clone()).program().hash();
    format!("{:016x} {program:016x}", design.hash())
}

/// The program's hash, and a digest of its text.
fn float<K: FloatKernel>() -> String {
    let program = K::program();
    let text = Sha256::digest(program.source(None));
    let text = u64::from_be_bytes(text[..8].try_into().unwrap());
    format!("{:016x} {text:016x}", program.hash())
}

#[test]
fn the_default_designs_keep_their_hashes() {
    assert_eq!(
        [
            fixed::<hcal::FixedPoint>(),
            fixed::<ecal::FixedPoint>(),
            fixed::<tpc::FixedPoint>(),
            fixed::<multifit::FixedPoint>(),
        ],
        [
            "f60e17d89dad9495 32fecd4dcc8c401e",
            "0e12b7d82ec16e42 607673e5f9ee642f",
            "40acf26a44b824f3 d9cb5e54367baeca",
            "f637bb7d67941334 7b05e7bac4897e65"
        ]
    );
}

#[test]
fn a_float_program_changes_only_with_its_revision() {
    assert_eq!(
        [
            float::<hcal::Float>(),
            float::<ecal::Float>(),
            float::<tpc::Float>(),
            float::<multifit::Float>(),
        ],
        [
            "99d7d5b9d5aebba4 90da9e88183034c6",
            "b3ddb1c6f518bfbb a301d0f67f26cc96",
            "916357af3b57fe55 43d83ac77f2fc397",
            "9e1c5509a5512138 96d0391995891043"
        ],
        "A float program's text has changed. Unless it still gives the same bits from the same \
         buffers, raise its REVISION before you pin it here again."
    );
}

#[test]
fn the_tpc_with_a_mask_alone_keeps_its_hash() {
    let mut parameters = tpc::Parameters::default();
    parameters.noisy_pads = tpc::NoisyPads::Mask;
    let kernel = tpc::FixedPoint::new(&parameters).unwrap();
    assert_eq!(kernel.design().hash(), 0x96eb_0807_5259_5ed9);
}
