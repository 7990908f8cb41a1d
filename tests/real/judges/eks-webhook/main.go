// Serves the handler of amazon-eks-pod-identity-webhook on loopback, with the defaults of its flags.
// Its own main binds every interface, serves metrics there, and can ask the instance metadata.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/aws/amazon-eks-pod-identity-webhook/pkg"
	"github.com/aws/amazon-eks-pod-identity-webhook/pkg/cache"
	"github.com/aws/amazon-eks-pod-identity-webhook/pkg/containercredentials"
	"github.com/aws/amazon-eks-pod-identity-webhook/pkg/handler"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster whose service accounts are read")
	certificate := flag.String("certificate", "", "the server's certificate")
	key := flag.String("key", "", "the server's key")
	agent := flag.String("agent", "", "the URL that stands for the Pod Identity agent")
	associations := flag.String("associations", "", "the accounts that have a Pod Identity association, as JSON")
	flag.Parse()

	config := must(clientcmd.BuildConfigFromFlags("", *kubeconfig))
	client := must(kubernetes.NewForConfig(config))
	factory := informers.NewSharedInformerFactory(client, 0)
	accounts := cache.New(
		"sts.amazonaws.com", "eks.amazonaws.com", true, pkg.DefaultTokenExpiration,
		factory.Core().V1().ServiceAccounts(), nil, cache.ComposeRoleArn{}, client.CoreV1(),
	)
	factory.Start(nil)
	factory.WaitForCacheSync(nil)

	podIdentity := containercredentials.NewFileConfig(
		"pods.eks.amazonaws.com", "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount",
		"eks-pod-identity-token", "eks-pod-identity-token", *agent,
	)
	if err := podIdentity.Load([]byte(*associations)); err != nil {
		log.Fatal(err)
	}
	modifier := handler.NewModifier(
		nil,
		handler.WithServiceAccountCache(accounts),
		handler.WithContainerCredentialsConfig(podIdentity),
		handler.WithRegion("us-east-1"),
		handler.WithSALookupGraceTime(5*time.Second),
	)

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("https://%s/\n", listener.Addr())
	log.Fatal(http.ServeTLS(listener, http.HandlerFunc(modifier.Handle), *certificate, *key))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
