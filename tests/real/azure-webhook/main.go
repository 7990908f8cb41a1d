// Serves the handler of azure-workload-identity on loopback, with the defaults of its flags.
// Its own main binds every interface, and serves metrics and health there.
// It is a module of its own because it needs a newer Go than the other judges.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/Azure/azure-workload-identity/pkg/webhook"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster whose service accounts are read")
	certificate := flag.String("certificate", "", "the server's certificate")
	key := flag.String("key", "", "the server's key")
	flag.Parse()

	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	config.QPS = -1
	accounts := must(client.New(config, client.Options{}))
	mutator := must(webhook.NewPodMutator(accounts, accounts, "", scheme.Scheme, config, "", ""))

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("https://%s/\n", listener.Addr())
	log.Fatal(http.ServeTLS(listener, &admission.Webhook{Handler: mutator}, *certificate, *key))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
