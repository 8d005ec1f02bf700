// swift-tools-version: 6.0
// SwiftPM reads a git dependency's manifest from the root. The sources are in bindings-swift/.
import PackageDescription

let package = Package(
    name: "toolturn",
    platforms: [.iOS(.v15), .macOS(.v12)],
    products: [.library(name: "Toolturn", targets: ["Toolturn"])],
    targets: [
        .systemLibrary(name: "ToolturnFFI", path: "bindings-swift/Sources/ToolturnFFI"),
        .target(
            name: "ToolturnBindings", dependencies: ["ToolturnFFI"],
            path: "bindings-swift/Sources/ToolturnBindings"),
        .target(
            name: "Toolturn", dependencies: ["ToolturnBindings"],
            path: "bindings-swift/Sources/Toolturn"),
        .testTarget(
            name: "ToolturnTests", dependencies: ["Toolturn", "ToolturnBindings"],
            path: "bindings-swift/Tests/ToolturnTests"),
    ]
)
