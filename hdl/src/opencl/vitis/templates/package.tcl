# @BANNER@
# Packages the RTL kernel as @KERNEL@.xo in the current folder.
set here [file dirname [file normalize [info script]]]

create_project -force packaging packaging
source [file join $here .. vivado sources.tcl]
read_verilog [lsort [glob -directory [file join $here rtl] *.v]]
set_property top @KERNEL@ [current_fileset]
update_compile_order -fileset sources_1

ipx::package_project -root_dir @KERNEL@ -vendor pulsegate -library kernel -taxonomy /KernelIP \
    -import_files -set_current true
set core [ipx::current_core]
foreach bus {s_axi_control @MEMORY_PORTS@} {
    ipx::associate_bus_interfaces -busif $bus -clock ap_clk $core
}
set_property sdx_kernel true $core
set_property sdx_kernel_type rtl $core
set_property supported_families {} $core
set_property auto_family_support_level level_2 $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::check_integrity -kernel $core
ipx::save_core $core
close_project -delete

package_xo -force -xo_path @KERNEL@.xo -kernel_name @KERNEL@ -ip_directory @KERNEL@ \
    -kernel_xml [file join $here kernel.xml]
