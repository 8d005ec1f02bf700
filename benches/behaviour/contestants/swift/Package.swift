// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "contestant",
    platforms: [.macOS(.v12)],
    dependencies: [.package(name: "toolturn", path: "../../../..")],
    targets: [
        .executableTarget(
            name: "Contestant", dependencies: [.product(name: "Toolturn", package: "toolturn")])
    ]
)
