//! CMS HCAL Mahi, CMS ECAL energy and the ALICE TPC peak finder, in float and in fixed point.
