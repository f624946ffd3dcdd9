# Gives the first syntax error in $script, or nothing, without running it. Tcl's compiler turns such an error
# into a "syntax" instruction, after pushing its message and its options.
proc check {body linesBefore} {
    set code [tcl::unsupported::getbytecode lambda [list {} $body]]
    set pushed {}
    dict for {address instruction} [dict get $code instructions] {
        lassign $instruction operation operand
        if {[string match push? $operation]} {
            lappend pushed [lindex [dict get $code literals] [string range $operand 1 end]]
        } elseif {$operation eq "syntax"} {
            lassign [lrange $pushed end-1 end] message options
            # Constant arithmetic that fails, such as 1/0, is compiled the same way.
            if {[string match ARITH* [dict get $options -errorcode]]} continue
            return "line [expr {$linesBefore + [dict get $options -errorline]}]: $message"
        }
    }
    set counted 0
    foreach command [dict get $code commands] {
        set words [dict get $command script]
        if {![regexp {^proc\s.*\}\s*$} $words] || ![string is list $words] || [llength $words] != 4} continue
        set start [expr {[dict get $command scriptfrom] + [string last [lindex $words 3] $words]}]
        incr linesBefore [regexp -all {\n} [string range $body $counted $start-1]]
        set counted $start
        set problem [check [lindex $words 3] $linesBefore]
        if {$problem ne ""} {return $problem}
    }
}

check $script 0
