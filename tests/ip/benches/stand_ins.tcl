# Runs a vendor's script with every unknown command replaced by one that prints its call.
# That finds bad Tcl and wrong paths. It says nothing of whether the vendor's tool takes the options.
set argv [lassign $argv script]
set quartus(args) $argv

proc unknown {args} {
    puts [join $args]
    return
}

proc get_property {name object} {
    return $::env(SLACK)
}

proc set_global_assignment {flag name value} {
    puts "$name $value"
    if {$name eq "QIP_FILE"} {
        set ::quartus(qip_path) [file dirname $value]
        source $value
    }
}

source $script
