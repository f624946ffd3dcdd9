# @description Greets someone
# @param name:string:optional Who to greet

if {![info exists name]} {set name World}
return "Hello, $name!"
