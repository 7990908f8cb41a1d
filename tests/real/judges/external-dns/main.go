// Runs external-dns once, from its own flags, sources, planner, registries and AWS provider.
// Its controller package imports the SDKs of every other provider too, so the steps of RunOnce are repeated here.
// Nothing listens: there is no metrics server.
package main

import (
	"context"
	"log"
	"os"

	"sigs.k8s.io/external-dns/endpoint"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns"
	"sigs.k8s.io/external-dns/pkg/apis/externaldns/validation"
	"sigs.k8s.io/external-dns/plan"
	"sigs.k8s.io/external-dns/provider"
	"sigs.k8s.io/external-dns/provider/aws"
	registries "sigs.k8s.io/external-dns/registry/factory"
	"sigs.k8s.io/external-dns/source"
	"sigs.k8s.io/external-dns/source/annotations"
	"sigs.k8s.io/external-dns/source/wrappers"
)

func main() {
	flags := externaldns.NewConfig()
	check(flags.ParseFlags(os.Args[1:]))
	check(validation.ValidateConfig(flags))
	if flags.Provider != externaldns.ProviderAWS {
		log.Printf("the flags are valid, but the provider %s is not built in", flags.Provider)
		return
	}
	annotations.SetAnnotationPrefix(flags.AnnotationPrefix)

	ctx := context.Background()
	sources := must(wrappers.Build(ctx, must(source.NewSourceConfig(flags))))
	domains := endpoint.NewDomainFilterWithOptions(
		endpoint.WithDomainFilter(flags.DomainFilter),
		endpoint.WithDomainExclude(flags.DomainExclude),
		endpoint.WithRegexDomainFilter(flags.RegexDomainFilter),
		endpoint.WithRegexDomainExclude(flags.RegexDomainExclude),
	)
	registry := must(registries.Select(flags, must(aws.New(ctx, flags, domains))))

	current := must(registry.Records(ctx))
	ctx = context.WithValue(ctx, provider.RecordsContextKey, current)
	wanted := plan.Plan{
		Policies:       []plan.Policy{plan.Policies[flags.Policy]},
		Current:        current,
		Desired:        must(registry.AdjustEndpoints(must(sources.Endpoints(ctx)))),
		DomainFilter:   endpoint.MatchAllDomainFilters{domains, registry.GetDomainFilter()},
		ManagedRecords: flags.ManagedDNSRecordTypes,
		ExcludeRecords: flags.ExcludeDNSRecordTypes,
		OwnerID:        registry.OwnerID(),
		OldOwnerID:     flags.TXTOwnerOld,
	}
	if changes := wanted.Calculate().Changes; changes.HasChanges() {
		check(registry.ApplyChanges(ctx, changes))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
