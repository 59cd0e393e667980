# @BANNER@
# For a build out of context. Inside a larger design, the clock is that design's to constrain.
create_clock -name aclk -period @PERIOD@ [get_ports aclk]
