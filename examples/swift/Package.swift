// swift-tools-version: 6.0
import PackageDescription

let toolturn = Target.Dependency.product(name: "Toolturn", package: "toolturn")

let package = Package(
    name: "examples",
    platforms: [.macOS(.v12)],
    dependencies: [.package(name: "toolturn", path: "../..")],
    targets: [
        .executableTarget(name: "QuickStart", dependencies: [toolturn]),
        .executableTarget(name: "Relaunch", dependencies: [toolturn]),
    ]
)
