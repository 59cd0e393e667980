# @BANNER@
# Keeps each part on its die, in the region that the platform leaves free there.
foreach {part die} {
@DIES@
} {
    set cells [get_cells -hierarchical -filter "NAME =~ */@KERNEL@_1/*/card/$part"]
    if {[llength $cells] == 0} {
        error "the design has no $part"
    }
    add_cells_to_pblock [get_pblocks pblock_dynamic_SLR$die] $cells
}
