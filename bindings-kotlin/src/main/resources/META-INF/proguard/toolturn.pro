# JNA finds native methods and structure fields by name.
-keep class toolturn.ffi.** { *; }
-keep class com.sun.jna.** { *; }
-dontwarn java.awt.**
