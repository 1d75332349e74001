// Runs a .tflite model through armcld, with nothing but the socket and Go's protobuf library.
//
//	infer MODEL INPUT...
//
// Each input is a file of raw tensor bytes. Output N is written to output_N.bin.
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	pb "infer/armcldpb"

	"google.golang.org/protobuf/proto"
)

const chunkBytes = 256 << 10

type client struct {
	net.Conn
	lastID uint64
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (c *client) send(request *pb.Request) {
	request.Id = &c.lastID
	body := must(proto.Marshal(request))
	must(c.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)))
}

func (c *client) receive() *pb.Reply {
	header := make([]byte, 4)
	must(io.ReadFull(c, header))
	body := make([]byte, binary.LittleEndian.Uint32(header))
	must(io.ReadFull(c, body))
	reply := &pb.Reply{}
	return must(reply, proto.Unmarshal(body, reply))
}

// call sends a request and then its payloads. It returns the final reply, and the chunks that came
// before it by output.
func (c *client) call(request *pb.Request, payloads ...[]byte) (*pb.Reply, map[int][]byte) {
	c.lastID++
	c.send(request)
	for index, data := range payloads {
		for len(data) > 0 {
			size := len(data)
			if size > chunkBytes {
				size = chunkBytes
			}
			chunk := &pb.Chunk{Index: proto.Uint32(uint32(index)), Data: data[:size]}
			c.send(&pb.Request{Kind: &pb.Request_Chunk{Chunk: chunk}})
			data = data[size:]
		}
	}
	chunks := map[int][]byte{}
	for {
		reply := c.receive()
		switch kind := reply.Kind.(type) {
		case *pb.Reply_Error:
			log.Fatalf("%v: %s", kind.Error.GetCode(), kind.Error.GetMessage())
		case *pb.Reply_Chunk:
			index := int(kind.Chunk.GetIndex())
			chunks[index] = append(chunks[index], kind.Chunk.Data...)
		case *pb.Reply_Progress, nil:
		default:
			return reply, chunks
		}
	}
}

func chunked(data []byte) *pb.Payload {
	return &pb.Payload{Kind: &pb.Payload_ChunkedSize{ChunkedSize: uint64(len(data))}}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: infer MODEL INPUT...")
	}
	path := os.Getenv("ARMCLD_SOCKET")
	if path == "" {
		path = "/run/armcld/armcld.sock"
	}
	c := &client{Conn: must(net.Dial("unix", path))}
	defer c.Close()
	c.call(&pb.Request{Kind: &pb.Request_Hello{Hello: &pb.Hello{Version: proto.Uint32(1)}}})

	model := must(os.ReadFile(os.Args[1]))
	source := &pb.Source{Format: pb.Format_FORMAT_TFLITE.Enum(), Payload: chunked(model)}
	prepared, _ := c.call(&pb.Request{Kind: &pb.Request_Prepare{Prepare: source}}, model)

	run := &pb.Run{Graph: prepared.GetGraph().Handle}
	var inputs [][]byte
	for _, name := range os.Args[2:] {
		data := must(os.ReadFile(name))
		inputs = append(inputs, data)
		run.Inputs = append(run.Inputs, chunked(data))
	}
	reply, chunks := c.call(&pb.Request{Kind: &pb.Request_Run{Run: run}}, inputs...)

	for index, output := range reply.GetResult().Outputs {
		name := fmt.Sprintf("output_%d.bin", index)
		must(0, os.WriteFile(name, append(chunks[index], output.Payload.GetData()...), 0o666))
		fmt.Println(name, prepared.GetGraph().Outputs[index].GetDtype(), output.Shape.GetDims())
	}
}
