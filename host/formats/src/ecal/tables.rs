//! The names of ECAL's tables.

use crate::conditions::Role::{Calibration, Listing, Map};
use crate::conditions::{Known, Tables};

/// One that the experiment's tools write, with a row for each crystal.
const fn export(name: &'static str, aliases: &'static [&'static str]) -> Known {
    Known::by_channel(name, Calibration, aliases).partial()
}

const fn weights(name: &'static str) -> Known {
    Known::new(name, Calibration, &[])
}

pub(crate) static TABLES: Tables = Tables {
    prefixes: &["ecal", "eb", "ee"],
    read: &[
        Known::by_channel("electronics.csv", Map, &[]),
        Known::by_channel("EEMap.txt", Map, &[]),
        Known::new("lumi_times.csv", Listing, &[]),
        Known::by_channel("crystals.csv", Calibration, &[]),
        Known::by_channel("frontend.csv", Calibration, &[]),
        Known::new("regions.csv", Calibration, &[]),
        Known::new("global.csv", Calibration, &[]),
        Known::new("pulse_shapes.csv", Calibration, &[]),
        Known::new("pulse_covariances.csv", Calibration, &[]),
        Known::new("noise_correlations.csv", Calibration, &[]),
        Known::new("time_bias.csv", Calibration, &[]),
        export("EcalPulseShapes", &[]),
        export("EcalPulseCovariances", &[]),
        export("EcalSamplesCorrelation", &["samplescorrelation"]),
        export("EcalTimeBiasCorrections", &["timebiascorrections"]),
        export("EcalSampleMask", &["samplemask"]),
        export(
            "EcalIntercalibConstants",
            &[
                "intercalibconstants",
                "intercalib",
                "intercalibs",
                "intercalibration",
                "intercalibrations",
            ],
        ),
        export(
            "EcalTimeCalibConstants",
            &[
                "timecalibconstants",
                "timecalib",
                "timecalibs",
                "timecalibration",
                "timecalibrations",
            ],
        ),
        export("EcalChannelStatus", &["channelstatus"]),
        export("EcalLaserAlphas", &["laseralphas", "laseralpha"]),
        export(
            "EcalLaserAPDPNRatiosRef",
            &["laserapdpnratiosref", "apdpnratiosref", "laserref"],
        ),
        export(
            "EcalLaserAPDPNRatios",
            &["laserapdpnratios", "apdpnratios", "laserratios"],
        ),
        export("EcalLinearCorrections", &["linearcorrections"]),
        export("EcalPedestals", &["pedestals"]),
        export("EcalGainRatios", &["gainratios"]),
        Known::new(
            "EcalADCToGeVConstant",
            Calibration,
            &["adctogevconstant", "adctogev"],
        ),
        Known::new(
            "EcalTimeOffsetConstant",
            Calibration,
            &["timeoffsetconstant", "timeoffset"],
        ),
        Known::new("lava_db2txt", Calibration, &["lava", "laserdump"]).partial(),
        weights("weights.csv"),
        weights("ampWeights_CMS.txt"),
        weights("pedWeights_CMS.txt"),
        weights("timeWeights_CMS.txt"),
        weights("ampWeightsAfterGainSwitch_CMS.txt"),
        weights("pedWeightsAfterGainSwitch_CMS.txt"),
        weights("timeWeightsAfterGainSwitch_CMS.txt"),
        weights("ampWeights_TB.txt"),
        weights("pedWeights_TB.txt"),
        weights("timeWeights_TB.txt"),
        weights("ampWeightsAfterGainSwitch_TB.txt"),
        weights("pedWeightsAfterGainSwitch_TB.txt"),
        weights("timeWeightsAfterGainSwitch_TB.txt"),
    ],
    unneeded: &[
        "alignment",
        "chi2matrix*",
        "cluster*",
        "daqtowerstatus",
        "dcstowerstatus",
        "dqmchannelstatus",
        "dqmtowerstatus",
        "esadctogev*",
        "esalignment",
        "esanglecorrectionfactors",
        "eschannelstatus",
        "eseeintercalib*",
        "esgain",
        "esintercalib*",
        "esmip*",
        "espedestals",
        "esthresholds",
        "estimesampleweights",
        "intercalibconstantsmc",
        "intercaliberrors",
        "mappingelectronics",
        "pfrechitthresholds",
        "pulsesymmcovariances",
        "simpulseshape",
        "srsettings",
        "tbweights",
        "timecaliberrors",
        "tpg*",
        "weightxtalgroups",
    ],
    subfolders: &[("weights", None)],
};
