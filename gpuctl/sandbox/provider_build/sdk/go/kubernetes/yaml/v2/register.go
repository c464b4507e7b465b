package v2

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func RegisterResource(*pulumi.Context, string, string, string, map[string]any, ...pulumi.ResourceOption) (pulumi.CustomResource, error) {
	return nil, errors.New("the sandbox's build of the provider has no yaml/v2, kustomize/v2 or helm/v4")
}
