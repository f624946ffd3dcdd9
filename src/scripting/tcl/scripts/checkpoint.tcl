# The body of a lambda. Gives a script that makes this interpreter's namespaces, variables and procs again,
# but for the namespaces and variables named in $skipped.
set commands {}
set pending {::}
for {set index 0} {$index < [llength $pending]} {incr index} {
    set space [lindex $pending $index]
    set prefix [string trimright $space :]::
    set pattern [regsub -all {[][*?\\]} $prefix {\\&}]*
    lappend commands [list namespace eval $space [list namespace export {*}[namespace eval $space {namespace export}]]]
    foreach name [info vars $pattern] {
        if {$name in $skipped} continue
        if {[array exists $name]} {
            lappend commands [list array set $name [array get $name]]
        } elseif {[info exists $name]} {
            lappend commands [list set $name [set $name]]
        }
    }
    foreach name [info procs $pattern] {
        set parameters [lmap each [info args $name] {
            if {[info default $name $each value]} {list $each $value} else {list $each}
        }]
        lappend commands [list proc $name $parameters [info body $name]]
    }
    foreach child [namespace children $space] {
        if {$child ni $skipped} {lappend pending $child}
    }
}
join [lmap command $commands {list catch $command}] \n
