// Asks the handler of aws-iam-authenticator who each caller is, under each aws-auth ConfigMap.
// It reads a question a line, and writes an answer a line. Server.Run is not called: it binds every interface.
package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"reflect"
	"strings"
	"time"

	authentication "k8s.io/api/authentication/v1beta1"
	"sigs.k8s.io/aws-iam-authenticator/pkg/config"
	"sigs.k8s.io/aws-iam-authenticator/pkg/server"
)

type question struct {
	Data    map[string]string
	Callers []string // ARNs, as sts:GetCallerIdentity gives them
}

// cluster stands for the API server. Each watch gets one ConfigMap, so the next watch shows that it is loaded.
type cluster struct {
	watching   chan bool
	configMaps chan map[string]string
}

func (c cluster) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	c.watching <- true
	object := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]string{"name": "aws-auth"},
		"data": <-c.configMaps,
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(map[string]any{"type": "MODIFIED", "object": object})
}

// sts answers for STS without a connection. The token's signature is the caller's ARN.
type sts struct{}

func (sts) RoundTrip(request *http.Request) (*http.Response, error) {
	arn := request.URL.Query().Get("X-Amz-Signature")
	id := "AIDAEXAMPLE"
	if strings.Contains(arn, ":assumed-role/") {
		id = "AROAEXAMPLE:" + arn[strings.LastIndex(arn, "/")+1:]
	}
	result := map[string]string{"Arn": arn, "Account": strings.Split(arn, ":")[4], "UserId": id}
	response := httptest.NewRecorder()
	err := json.NewEncoder(response).Encode(
		map[string]any{"GetCallerIdentityResponse": map[string]any{"GetCallerIdentityResult": result}},
	)
	return response.Result(), err
}

func describeInstances(w http.ResponseWriter, request *http.Request) {
	fmt.Fprintf(w, `<DescribeInstancesResponse><reservationSet><item><instancesSet><item>
		<instanceId>%s</instanceId><privateDnsName>node.internal</privateDnsName>
		</item></instancesSet></item></reservationSet></DescribeInstancesResponse>`, request.FormValue("InstanceId.1"))
}

func review(handler http.Handler, caller string) authentication.TokenReviewStatus {
	query := url.Values{
		"Action": {"GetCallerIdentity"}, "X-Amz-SignedHeaders": {"host;x-k8s-aws-id"}, "X-Amz-Expires": {"60"},
		"X-Amz-Date": {time.Now().UTC().Format("20060102T150405Z")}, "X-Amz-Credential": {"ASIAEXAMPLE/"},
		"X-Amz-Signature": {caller},
	}
	presigned := "https://sts.amazonaws.com/?" + query.Encode()
	var tokenReview authentication.TokenReview
	tokenReview.Spec.Token = "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(presigned))
	body, err := json.Marshal(tokenReview)
	check(err)
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest("POST", "/authenticate", bytes.NewReader(body)))
	check(json.NewDecoder(response.Body).Decode(&tokenReview))
	return tokenReview.Status
}

func main() {
	api := cluster{make(chan bool), make(chan map[string]string)}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_ENDPOINT_URL", httptest.NewServer(http.HandlerFunc(describeInstances)).URL)
	http.DefaultTransport = &http.Transport{}
	http.DefaultTransport.(*http.Transport).RegisterProtocol("https", sts{})

	authenticator := server.New(context.Background(), config.Config{
		PartitionID: "aws", ClusterID: "judged", BackendMode: []string{"EKSConfigMap"},
		Master: httptest.NewServer(api).URL, Address: "127.0.0.1", Hostname: "localhost",
		StateDir: ".", KubeconfigPregenerated: true,
	})
	// Only Run hands the handler on, so it is taken from its private field.
	field := reflect.ValueOf(authenticator).Elem().FieldByName("httpServer")
	handler := (*http.Server)(field.Addr().UnsafePointer()).Handler

	<-api.watching
	for questions := json.NewDecoder(os.Stdin); ; {
		var asked question
		err := questions.Decode(&asked)
		if err == io.EOF {
			return
		}
		check(err)
		api.configMaps <- asked.Data
		<-api.watching
		answers := map[string]authentication.TokenReviewStatus{}
		for _, caller := range asked.Callers {
			answers[caller] = review(handler, caller)
		}
		check(json.NewEncoder(os.Stdout).Encode(answers))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
