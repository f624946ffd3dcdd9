# Runs in tclsh, and runs each job in a child interpreter; ../native/tclsh.ts is the other end.
#
# Requests are Tcl lists, each after a line with its length in bytes. Messages go out on stdout, in order with
# whatever the script prints, each as a line that begins with a secret marker and holds words in base64.

# Requests come on descriptor 3, so that neither a script nor what it executes finds them on stdin.
# Tcl cannot open a descriptor, but cat can.
set requests [open {|sh -c {exec cat <&3}} rb]
set folder [file dirname [info script]]

proc receive {} {
    if {[gets $::requests length] < 0} exit
    encoding convertfrom utf-8 [read $::requests $length]
}

proc send {kind args} {
    set words [lmap word $args {binary encode base64 [encoding convertto utf-8 $word]}]
    set settings [list -encoding [chan configure stdout -encoding] -translation [chan configure stdout -translation]]
    chan configure stdout -encoding utf-8 -translation lf
    puts stdout $::marker[join [list $kind {*}$words]]
    flush stdout
    chan configure stdout {*}$settings
}

proc ask {args} {
    send ask {*}$args
    lassign [receive] errorCode text
    if {$errorCode ne ""} {return -code error -errorcode $errorCode $text}
    return $text
}

proc relayStderr {action channel args} {
    if {$action eq "initialize"} {return {initialize finalize write}}
    if {$action eq "write"} {send stderr [binary encode base64 [lindex $args 0]]}
}

proc stop {reason {detail 0}} {
    send stopped $reason $detail
    exit
}

proc contents {name} {
    set file [open [file join $::folder $name]]
    try {read $file} finally {close $file}
}

proc createChild {trusted} {
    if {$trusted} {
        interp create child
    } else {
        safe::interpCreate child -nostatics -accessPath [list [info library]]
        foreach channel {stdin stdout stderr} {interp share {} $channel child}
        interp alias child fconfigure child chan configure
    }
    interp alias child exit {} stop exit
    interp alias child ::pinion::host {} ask
    child eval [contents prelude.tcl]
}

# Ends a script as Tcl does at its top level: return gives the value, and any other way out is an error.
proc evaluate {script} {
    child eval [list set ::pinion::script $script]
    set code [child eval {::catch $::pinion::script ::pinion::result ::pinion::options}]
    set result [child eval {::set ::pinion::result}]
    set options [dict merge {-errorinfo {} -errorline 1} [child eval {::set ::pinion::options}]]
    child eval {::unset ::pinion::script ::pinion::result ::pinion::options}
    if {$code == 2 && [dict get $options -level] == 1} {set code [dict get $options -code]}
    switch $code {
        0 {
            catch {child eval ::pinion::scheduled} scheduled
            return [list value $result $scheduled]
        }
        1 {}
        3 {set result {invoked "break" outside of a loop}}
        4 {set result {invoked "continue" outside of a loop}}
        default {set result "command returned bad code: $code"}
    }
    list error $result [dict get $options -errorinfo] [dict get $options -errorline]
}

proc run {script variables maxValue keeps} {
    foreach variable $variables {
        child eval [list ::unset -nocomplain -- [lindex $variable 0]]
        if {[llength $variable] == 2} {child eval [list ::set {*}$variable]}
    }
    set ending [evaluate $script]
    flush stderr
    if {[string length [lindex $ending 1]] > $maxValue} {stop output}
    if {$keeps} {send checkpoint [child eval [list ::apply $::checkpoint $::builtIn]]}
    send {*}$ending
}

encoding system utf-8
lassign [receive] marker trusted keeps restore
foreach channel {stdout stderr} {chan configure $channel -encoding utf-8 -buffering none}
chan push stderr relayStderr
createChild $trusted
if {$keeps} {
    set checkpoint [list skipped [contents checkpoint.tcl]]
    set builtIn [child eval {concat [namespace children ::] [lmap name [info globals] {string cat :: $name}]}]
    child eval $restore
}
while 1 {run {*}[receive] $keeps}
