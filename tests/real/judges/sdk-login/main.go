// Logs in with the AWS or the Azure SDK, from the environment alone, and prints the caller's ARN or the token.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

func aws(ctx context.Context) string {
	settings := must(config.LoadDefaultConfig(ctx,
		config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithDefaultRegion("us-east-1"),
		config.WithRetryMaxAttempts(1),
	))
	return *must(sts.NewFromConfig(settings).GetCallerIdentity(ctx, nil)).Arn
}

// azure tries the first two links of DefaultAzureCredential. The third would ask the instance metadata.
func azure(ctx context.Context) string {
	var credential azcore.TokenCredential
	credential, err := azidentity.NewEnvironmentCredential(
		&azidentity.EnvironmentCredentialOptions{DisableInstanceDiscovery: true},
	)
	if err != nil {
		credential = must(azidentity.NewWorkloadIdentityCredential(
			&azidentity.WorkloadIdentityCredentialOptions{DisableInstanceDiscovery: true},
		))
	}
	return must(credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"api://judged/.default"}})).Token
}

func main() {
	clouds := map[string]func(context.Context) string{"aws": aws, "azure": azure}
	fmt.Println(clouds[os.Args[1]](context.Background()))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
