# @BANNER@
# For a build of this module alone. Inside a larger design, the clock is that design's to constrain.
create_clock -name aclk -period @PERIOD@ [get_ports aclk]
derive_clock_uncertainty
