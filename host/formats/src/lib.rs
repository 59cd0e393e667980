//! Raw data, conditions and result files of CMS HCAL, CMS ECAL and the ALICE TPC.
