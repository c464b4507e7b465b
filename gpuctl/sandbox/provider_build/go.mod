module gpu-platform/provider

go 1.24.7

require github.com/pulumi/pulumi-kubernetes/provider/v4 v4.0.0-20260115033456-f47bc2d6f199

// The real SDK is over half of the build, and only yaml/v2 and helm/v4 use it.
replace github.com/pulumi/pulumi-kubernetes/sdk/v4 => ./sdk
