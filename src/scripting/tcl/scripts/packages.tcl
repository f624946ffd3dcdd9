# The body of a lambda. Defines the package $name, with the commands that it has in tcllib, or the most used of them.
# ../commands/packages.ts does the work.

# Sets each option among the words in the caller's dict `options`, which has the defaults, and gives the last word.
proc ::pinion::options {usage words {flags {}}} {
    upvar 1 options options
    set rest [lassign $words word]
    while {[llength $rest] > 0} {
        if {$word in $flags} {
            dict set options flag $word
        } elseif {[dict exists $options $word] && [llength $rest] > 1} {
            dict set options $word [lindex $rest 0]
            set rest [lrange $rest 1 end]
        } elseif {$word ne "--"} {
            break
        }
        set rest [lassign $rest word]
    }
    if {[llength $rest] > 0 || [llength $words] == 0} {return -level 2 -code error "wrong # args: should be \"$usage\""}
    return $word
}

proc ::pinion::contents {path args} {
    set file [open $path]
    try {chan configure $file {*}$args; read $file} finally {close $file}
}

# Tcl would keep only the low byte of each character.
proc ::pinion::base64 {bytes args} {
    if {[regexp {[^\u0000-\u00ff]} $bytes]} {
        return -code error {expected bytes but got text: convert it with [encoding convertto utf-8 $text]}
    }
    binary encode base64 {*}$args $bytes
}

proc ::pinion::digest {algorithm bytes args} {
    set keys [lmap key $args {base64 $key}]
    binary decode base64 [host DATA digest $algorithm [base64 $bytes] {*}$keys]
}

proc ::pinion::hash {space algorithm isKeyed words} {
    if {$isKeyed && [llength $words] == 2} {set words [list -key {*}$words]}
    # A file or a channel stands in place of the string.
    if {[lindex $words end-1] in {-file -filename -channel}} {
        set source [lindex $words end]
        set bytes [if {[lindex $words end-1] eq "-channel"} {read $source} else {contents $source -translation binary}]
        set words [lreplace $words end-1 end $bytes]
    }
    set options [list flag [expr {$algorithm eq "md5" ? "-bin" : "-hex"}]]
    if {$isKeyed} {dict set options -key {}}
    set usage [expr {$isKeyed ? "hmac ?-hex|-bin? -key key" : "$algorithm ?-hex|-bin?"}]
    set bytes [options "${space}::$usage ?--? string" $words {-hex -bin}]
    if {$isKeyed && "-key" ni $words} {return -code error "wrong # args: should be \"${space}::$usage ?--? string\""}
    set digest [digest $algorithm $bytes {*}[dict values [dict filter $options key -key]]]
    if {[dict get $options flag] eq "-bin"} {return $digest}
    ::${space}::Hex $digest
}

# In the commands that hash piece by piece, a token is the name of a variable that gathers the arguments of `digest`.
proc ::pinion::defineHashes {space args} {
    namespace eval ::$space {variable tokens 0; namespace export {[a-z]*}}
    set case [expr {$space eq "md5" ? "toupper" : "tolower"}]
    proc ::${space}::Hex {bytes} "string $case \[binary encode hex \$bytes]"
    proc ::${space}::hmac {args} "::pinion::hash $space [lindex $args 0] 1 \$args"
    set starts [list HMAC [lindex $args 0] key]
    foreach algorithm $args {
        proc ::${space}::$algorithm {args} "::pinion::hash $space $algorithm 0 \$args"
        lappend starts [string toupper $algorithm] $algorithm {}
    }
    foreach {prefix algorithm key} $starts {
        proc ::${space}::${prefix}Init $key [string map [list ALGORITHM $algorithm] {
            variable tokens
            set token [namespace current]::[incr tokens]
            array set $token {algorithm ALGORITHM bytes {} keys {}}
            if {[info exists key]} {set ${token}(keys) [list $key]}
            return $token
        }]
        proc ::${space}::${prefix}Update {token bytes} {append ${token}(bytes) $bytes; return}
        proc ::${space}::${prefix}Final {token} {
            upvar #0 $token state
            try {::pinion::digest $state(algorithm) $state(bytes) {*}$state(keys)} finally {unset state}
        }
    }
}

switch -- $name {
    sha256 - sha2 {::pinion::defineHashes sha2 sha256 sha224}
    sha1 - md5 {::pinion::defineHashes $name $name}

    base64 {namespace eval ::base64 {
        namespace export {[a-z]*}
        proc encode {args} {
            set options {-maxlen 76 -wrapchar \n}
            ::pinion::base64 [::pinion::options {base64::encode ?-maxlen maxlen? ?-wrapchar wrapchar? string} $args] {*}$options
        }
        proc decode {text} {binary decode base64 $text}
    }}

    json {namespace eval ::json {
        proc json2dict {text} {::json get $text}
    }}

    csv {namespace eval ::csv {
        namespace export {[a-z]*}
        proc iscomplete {data} {expr {[regexp -all \" $data] % 2 == 0}}
        proc split {args} {
            if {[lindex $args 0] eq "-alternate" && [llength $args] > 1} {set args [lrange $args 1 end]}
            apply {{line {sepChar ,} {delChar \"}} {::pinion::host DATA splitCsv $line $sepChar $delChar}} {*}$args
        }
        proc join {values {sepChar ,} {delChar \"} {delMode auto}} {
            set marks [list $sepChar {} $delChar {} \n {} \r {}]
            ::join [lmap value $values {
                if {$delMode ne "always" && [string map $marks $value] eq $value} {
                    set value
                } else {
                    string cat $delChar [string map [list $delChar $delChar$delChar] $value] $delChar
                }
            }] $sepChar
        }
        proc joinlist {rows args} {::join [lmap row $rows {string cat [join $row {*}$args] \n}] {}}

        proc parse {args} {
            set options {-delimiter {} -header 1}
            set text [::pinion::options {csv::parse ?-delimiter char? ?-header boolean? text} $args]
            ::pinion::host DATA csvToTcl $text [dict get $options -delimiter] [expr {bool([dict get $options -header])}]
        }
        proc stringify {args} {
            set options {-delimiter , -header 1 -escapeformulas 1}
            set rows [::pinion::options {csv::stringify ?-delimiter char? ?-header boolean? ?-escapeformulas boolean? rows} $args]
            set switches [lmap option {-header -escapeformulas} {expr {bool([dict get $options $option])}}]
            ::pinion::host DATA tclToCsv $rows [dict get $options -delimiter] {*}$switches
        }
    }}

    yaml {namespace eval ::yaml {
        namespace export {[a-z]*}
        variable defaults {
            flag -stream
            -types {timestamp integer null true false}
            -m:true {1 {true on + yes y}}
            -m:false {0 {false off - no n}}
            -m:null {{} {null {} ~}}
        }
        proc setOption {args} {
            variable defaults
            set options $defaults
            ::pinion::options {yaml::setOption ?options?} [list {*}$args {}] {-file -stream}
            set defaults $options
            return
        }
        proc yaml2dict {args} {
            variable defaults
            set options $defaults
            set text [::pinion::options {yaml::yaml2dict ?options? text} $args {-file -stream}]
            if {[dict get $options flag] eq "-file"} {set text [::pinion::contents $text -encoding utf-8]}
            ::pinion::host DATA yamlToDict $text $options
        }
        proc dict2yaml {dict {indent 2} {wordwrap 0}} {string cat ---\n [::pinion::host DATA tclToYaml dict $dict $indent $wordwrap]}
        proc list2yaml {list {indent 2} {wordwrap 0}} {string cat ---\n [::pinion::host DATA tclToYaml list $list $indent $wordwrap]}

        proc yaml2json {args} {
            set options {flag {}}
            set text [::pinion::options {yaml::yaml2json ?-all? text} $args -all]
            ::pinion::host DATA [expr {[dict get $options flag] eq "-all" ? "parseAllYaml" : "yamlToJson"}] $text
        }
        proc json2yaml {json} {::pinion::host DATA jsonToYaml $json}
    }}
}
package provide $name $version
